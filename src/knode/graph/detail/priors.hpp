#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// The centre and the width of a parameter's constraint. Both are NaN if it has no constraint.
struct Prior {
  double center = not_a_number, sigma = not_a_number;
};

/// Returns a Prior for each parameter. For a Poisson constraint with n counts, the centre is
/// n / tau and the sigma is 1 / sqrt(tau).
std::vector<Prior> priors_of(const Graph& graph);

/// Computes a value, with all parameters at the values that they are declared with.
HostArray declared_value(const Value& value);

}  // namespace knode::detail::graph
