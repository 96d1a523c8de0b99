#include <knode/core/detail/text.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>

#include <cmath>

namespace knode::detail::tracking {

std::vector<std::string> mass_warnings(double mass) {
  for (const auto& [particle, in_mev] : {std::pair{"electron", 0.511},
                                         {"muon", 105.66},
                                         {"pion", 139.57},
                                         {"kaon", 493.68},
                                         {"proton", 938.27}}) {
    if (std::abs(mass / in_mev - 1) < 0.01) {
      return {text("the mass is taken as ", mass, " GeV, but it looks like the ", particle,
                   "'s in MeV; for that particle, give ", mass / 1000)};
    }
  }
  return {};
}

}  // namespace knode::detail::tracking
