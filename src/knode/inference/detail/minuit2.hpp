#pragma once

// Versions of `minimize` and `profile_errors` that use Minuit2. They throw an InputError in a build
// without Minuit2.

#include <knode/inference/profile.hpp>

namespace knode::detail::inference::minuit2 {

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options);

std::vector<ProfileErrors> profile_errors(Objective& objective, const Problem& problem,
                                          const Minimum& minimum,
                                          const std::vector<Index>& variables,
                                          const MinimizerOptions& options);

}  // namespace knode::detail::inference::minuit2
