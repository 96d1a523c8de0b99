#pragma once

#include <knode/core/detail/portable.hpp>

namespace knode::detail::search {

/// A product that is rounded before it is added to anything, so that every back end gets the same
/// bits. For a CPU, the file that uses it must be compiled with -ffp-contract=off.
KNODE_INLINE double unfused_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

}  // namespace knode::detail::search
