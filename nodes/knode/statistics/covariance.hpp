#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Returns how `in` changes with the named constrained parameters, as a matrix [source, element]. A
/// source is a change of one parameter by its sigma. For correlated parameters, a source is a
/// column of the Cholesky factor of their covariance. The slopes are five-point differences over
/// 0.1 sigma in each direction.
///
/// The result is a snapshot: an Evaluator computes it at the start, and again only at
/// Evaluator::refresh.
Value jacobian(const Value& in, const std::vector<std::string>& parameters);

/// Returns J^T J for a result J of `jacobian`. That is the covariance which the parameters give to
/// the elements. A fit that uses it must keep those parameters fixed, or they would count twice.
Value covariance(const Value& jacobian);

namespace detail::statistics {
void add_covariance_op(Registry& registry);
}

}  // namespace knode
