#pragma once

#include <knode/blas/detail/blas.hpp>

namespace knode::detail::linalg {

using blas::Factor;

/// Computes out = a b for matrices of any size. With `accumulate`, it adds the product to `out`.
void multiply(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
              bool accumulate);

/// Like `multiply`, for a whole batch of small matrices in one launch. It exists only on CUDA.
void multiply_small(const Context& context, const Factor& a, const Factor& b, const ArrayRef& out,
                    bool accumulate);

}  // namespace knode::detail::linalg
