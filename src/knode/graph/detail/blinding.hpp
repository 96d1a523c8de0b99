#pragma once

// What the results need to hide a blind parameter. Graphs and Evaluators hold the true values.

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// What is added to the parameter's value in results: 0 unless it is blind. It is the same in every
/// build and release, so that results can be compared.
double blinding_offset(const Parameter& parameter);

/// Whether the value is computed from a blind parameter and from other parameters and single
/// numbers alone. Anyone could work out the parameter from it, as they cannot from a statistic.
bool reveals_blind_parameter(const Value& value);

}  // namespace knode::detail::graph
