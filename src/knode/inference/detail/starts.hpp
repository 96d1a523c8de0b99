#pragma once

// Where a fit starts: at an earlier result, at many random points, or just inside a limit.

#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// Moves the problem's start to the values of an earlier result. Returns the warnings.
std::vector<std::string> start_from(const FitResult& earlier, const Evaluator& evaluator,
                                    Problem& problem);

/// Returns `count` problems: the given one, followed by copies with random starts.
std::vector<Problem> with_random_starts(const Problem& problem, const Evaluator& evaluator,
                                        Index count, std::uint64_t seed);

/// At a limit, the slope may be infinite while the value is finite, as for sqrt(x) at 0. This
/// function returns a problem in which the limits that the start lies on are moved inside by a tiny
/// margin. The result is empty unless the start is then valid, with a value that does not depend on
/// the width of the margin.
std::optional<Problem> just_inside(Objective& objective, const Problem& problem);

}  // namespace knode::detail::inference
