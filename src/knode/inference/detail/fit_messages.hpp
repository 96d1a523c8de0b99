#pragma once

// What a fit tells the user when it has failed, or when its result may mislead.

#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// Returns a list such as "'a', 'b' and 'c'", or "'a', 'b', 'c', 'd' and 7 more". There must be at
/// least one name.
std::string listed(std::vector<std::string> names, std::size_t most = 5);

/// Returns the number of starts that have reached the result's minimum.
Index starts_at_minimum(const FitResult& result);

/// Returns the reason why the minimisation of the Evaluator's objective has failed, or an empty
/// string if it has not failed. The function may move the Evaluator's point.
std::string failure_of(const Minimum& minimum, Evaluator& evaluator);

/// Returns the warnings about unreliable parabolic errors, and about a minimum that only one of
/// several starts has reached.
std::vector<std::string> result_warnings(const FitResult& result);

}  // namespace knode::detail::inference
