#pragma once

// What a fit tells the user when it has failed, or when its result may mislead.

#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// Such as "'a', 'b' and 'c'", or "'a', 'b', 'c', 'd' and 7 more". There must be at least one name.
std::string listed(std::vector<std::string> names, std::size_t most = 5);

/// How many of several starts have reached the result's minimum.
Index starts_at_minimum(const FitResult& result);

/// Why the minimisation of the Evaluator's objective has failed; empty if it has not. It may move
/// the Evaluator's point.
std::string failure_of(const Minimum& minimum, Evaluator& evaluator);

/// About the errors that mean little, and about rival minima that other starts have found.
std::vector<std::string> result_warnings(const FitResult& result);

}  // namespace knode::detail::inference
