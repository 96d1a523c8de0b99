#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// What its constraint says about a parameter. Both numbers are NaN if it has none.
struct Prior {
  double center = not_a_number, sigma = not_a_number;
};

/// One for each parameter. For a Poisson constraint with n counts, the centre is n / tau and the
/// sigma is 1 / sqrt(tau).
std::vector<Prior> priors_of(const Graph& graph);

/// Computes a value, with all parameters as they are declared.
HostArray declared_value(const Value& value);

}  // namespace knode::detail::graph
