#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Computes the lower-triangular L with L L^T = in, and with zeros above the diagonal. As in LAPACK
/// and NumPy, only the lower triangle of `in` is read. A pivot that is not positive is a fault.
void cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out);

Value cholesky(const Value& in);

namespace detail::linalg {

/// Up to this order, one block factors a whole matrix, and one launch factors the whole batch.
inline constexpr Index largest_small_factor = 64;

/// Returns the inverse of the Cholesky factor. It turns residuals with this covariance into
/// independent ones of unit variance.
Value whitening_matrix(const Value& covariance);

void add_cholesky_op(Registry& registry);

}  // namespace detail::linalg
}  // namespace knode
