#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::tracking {

std::vector<std::string> mass_warnings(const HostArray& masses) {
  std::vector<std::string> warnings;
  for (const auto& [particle, in_mev] : {std::pair{"electron", 0.511},
                                         {"muon", 105.66},
                                         {"pion", 139.57},
                                         {"kaon", 493.68},
                                         {"proton", 938.27},
                                         {"deuteron", 1875.6},
                                         {"triton or helion", 2808.7},
                                         {"alpha particle", 3727.4}}) {
    const auto found = std::ranges::find_if(masses.values(), [known = in_mev](double mass) {
      return std::abs(mass - known) < 0.01 * known;
    });
    if (found == masses.values().end()) continue;
    warnings.push_back(text("the mass is taken as ", *found, " GeV, but it looks like the ",
                            particle, "'s in MeV; for that particle, give ", *found / 1000));
  }
  return warnings;
}

void add_mass_warnings(const Value& result, double mass) {
  graph::add_warnings(result, graph::Caution::Occasion::point, mass_warnings({mass}));
}

void add_mass_warnings(const Value& result, const Value& masses) {
  result.graph().caution({result, graph::Caution::Occasion::point, mass_warnings, masses});
}

}  // namespace knode::detail::tracking
