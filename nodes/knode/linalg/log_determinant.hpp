#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// ln det of a positive definite matrix, from its lower triangle. A vector stands for a diagonal.
/// It completes a chi-square whose covariance depends on the parameters to -2 ln L.
Value log_determinant(const Value& in);

namespace detail::linalg {
/// Of a square matrix.
Value diagonal(const Value& matrix);
void add_log_determinant_op(Registry& registry);
}  // namespace detail::linalg

}  // namespace knode
