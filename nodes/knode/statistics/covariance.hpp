#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// How `in` changes with constrained parameters, as a matrix [source, element]. A source is one
/// sigma of a parameter or, for correlated ones, a column of the Cholesky factor of their
/// covariance. The slopes are five-point differences over 0.1 sigma either way.
///
/// It is a snapshot: an Evaluator takes it at the start, and again only at Evaluator::refresh.
Value jacobian(const Value& in, const std::vector<std::string>& parameters);

/// J^T J: the covariance that those parameters give to the elements. A fit that uses it must
/// keep them fixed, or they would count twice.
Value covariance(const Value& jacobian);

namespace detail::statistics {
void add_covariance_op(Registry& registry);
}

}  // namespace knode
