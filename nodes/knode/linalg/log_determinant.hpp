#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Returns ln det of a positive definite matrix, of which only the lower triangle is read. A vector
/// stands for a diagonal matrix. If the covariance of a chi-square depends on the parameters,
/// adding this term gives -2 ln L.
Value log_determinant(const Value& in);

namespace detail::linalg {
/// Returns the diagonal of a square matrix.
Value diagonal(const Value& matrix);
void add_log_determinant_op(Registry& registry);
}  // namespace detail::linalg

}  // namespace knode
