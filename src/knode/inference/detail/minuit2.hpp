#pragma once

// What `minimize` and `profile_errors` do, by Minuit2. They throw in a build without it.

#include <knode/inference/profile.hpp>

namespace knode::detail::inference::minuit2 {

std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options);

std::vector<ProfileErrors> profile_errors(Objective& objective, const Problem& problem,
                                          const Minimum& minimum,
                                          const std::vector<Index>& variables,
                                          const MinimizerOptions& options);

}  // namespace knode::detail::inference::minuit2
