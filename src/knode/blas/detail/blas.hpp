#pragma once

// Operations on large matrices, which the vendor's libraries do. They are implemented in
// blas_cuda.cpp and blas_host.cpp.

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

namespace knode::detail::blas {

/// A matrix, or its transpose, as a factor of a product.
struct Factor {
  ConstArrayRef matrix;
  bool transposed = false;

  Index rows() const { return matrix.shape[transposed ? 1 : 0]; }
  Index columns() const { return matrix.shape[transposed ? 0 : 1]; }
};

/// Returns whether Kokkos is running, which all the functions below need.
bool is_available();

/// Sets `out` to the product of a and b, or adds the product to `out` if `accumulate` is true.
void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate);

/// Replaces the lower triangle of each matrix by its Cholesky factor, and leaves the rest
/// unchanged. A pivot that fails leaves a NaN on the diagonal.
void cholesky(const Context& context, const ArrayRef& matrices);

/// Does the same for the upper triangle, which is faster on CUDA. It exists only there.
void cholesky_upper(const Context& context, const ArrayRef& matrices);

/// Computes the inverse of a lower-triangular matrix. On entry, `inverse` must hold the identity.
void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse);

/// Replaces one matrix, whose lower triangle is a Cholesky factor L, by the inverse of L L^T.
void invert_from_factor(const Context& context, const ArrayRef& matrix);

}  // namespace knode::detail::blas
