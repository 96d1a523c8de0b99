#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// The lower-triangular L with L L^T = in, and zeros above it. As in LAPACK and NumPy, only the
/// lower triangle of `in` is read. A pivot that is not positive is a fault.
void cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out);

Value cholesky(const Value& in);

namespace detail::linalg {

/// Up to this order a block factors a whole matrix, and one launch the whole batch.
inline constexpr Index largest_small_factor = 64;

/// L^-1, which turns residuals with this covariance into independent ones of unit variance.
Value whitening_matrix(const Value& covariance);

void add_cholesky_op(Registry& registry);

}  // namespace detail::linalg
}  // namespace knode
