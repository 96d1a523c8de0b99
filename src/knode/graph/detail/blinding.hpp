#pragma once

// Functions with which results hide a blind parameter. Graphs and Evaluators hold the true values.

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// Returns the offset that results add to the parameter's value, which is 0 unless the parameter is
/// blind. The offset is the same in every build and release, so that results can be compared.
double blinding_offset(const Parameter& parameter);

/// Returns whether the value is computed only from a blind parameter, other parameters and single
/// numbers. Anyone could work out the blind parameter from such a value, which is not possible from
/// a statistic.
bool reveals_blind_parameter(const Value& value);

}  // namespace knode::detail::graph
