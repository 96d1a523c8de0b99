#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>

#include <cmath>

namespace knode::detail::tracking {

std::vector<std::string> mass_warnings(const HostArray& masses) {
  for (const double mass : masses.values()) {
    for (const auto& [particle, in_mev] : {std::pair{"electron", 0.511},
                                           {"muon", 105.66},
                                           {"pion", 139.57},
                                           {"kaon", 493.68},
                                           {"proton", 938.27}}) {
      if (std::abs(mass - in_mev) < 0.01 * in_mev) {
        return {text("the mass is taken as ", mass, " GeV, but it looks like the ", particle,
                     "'s in MeV; for that particle, give ", mass / 1000)};
      }
    }
  }
  return {};
}

void add_mass_warnings(const Value& result, double mass) {
  graph::add_warnings(result, graph::Caution::Occasion::point, mass_warnings({mass}));
}

void add_mass_warnings(const Value& result, const Value& masses) {
  result.graph().caution({result, graph::Caution::Occasion::point, mass_warnings, masses});
}

}  // namespace knode::detail::tracking
