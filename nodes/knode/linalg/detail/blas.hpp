#pragma once

// Large matrices, by the vendor's libraries: blas_cuda.cpp or blas_host.cpp.

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

namespace knode::detail::linalg {

/// A matrix, or its transpose, as a factor of a product.
struct Factor {
  ConstArrayRef matrix;
  bool transposed = false;

  Index rows() const { return matrix.shape[transposed ? 1 : 0]; }
  Index columns() const { return matrix.shape[transposed ? 0 : 1]; }
};

/// out (+)= a b for matrices of any size.
void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate);

namespace blas {

void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate);

/// On CUDA only: the same for a whole batch in one launch, by knode's own kernel.
void multiply_small(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
                    bool accumulate);

/// Reads the lower triangle and writes zeros above it. A pivot that fails leaves a NaN on the
/// diagonal.
void cholesky(const Context& context, const ConstArrayRef& in, const ArrayRef& out);

/// Turns the identity in `inverse` into the inverse of a lower-triangular matrix.
void invert_lower(const Context& context, const ConstArrayRef& lower, const ArrayRef& inverse);

}  // namespace blas
}  // namespace knode::detail::linalg
