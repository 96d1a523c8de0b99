#include <knode/core/detail/fingerprint.hpp>
#include <knode/workspace/detail/specification.hpp>

namespace knode::detail::workspace {

double fingerprint(const Specification& specification) {
  Fingerprint print;
  const auto add = [&](const std::vector<double>& numbers) {
    print.add(static_cast<double>(numbers.size()));
    for (const double number : numbers) print.add(number);
  };
  for (const Channel& channel : specification.channels) {
    add(channel.data);
    for (const Sample& sample : channel.samples) {
      add(sample.nominal);
      for (const Modifier& modifier : sample.modifiers) {
        print.add(static_cast<double>(modifier.set));
        add(modifier.low);
        add(modifier.high);
      }
    }
  }
  for (const ParameterSet& set : specification.sets) {
    add(set.tau);
    add(set.counts);
    for (const ParameterSettings& p : set.elements)
      add({p.value, p.min, p.max, p.fixed ? 1.0 : 0.0, p.center.value_or(0), p.sigma.value_or(0)});
  }
  const std::vector<double> halves = print.halves();
  return halves[0] * 0x1p20 + halves[1];
}

}  // namespace knode::detail::workspace
