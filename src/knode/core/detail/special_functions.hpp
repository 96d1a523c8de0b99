#pragma once

#include <knode/core/detail/portable.hpp>

#include <numbers>

namespace knode::detail {

/// Returns ln |Gamma(x)|. The C library's plain lgamma writes a global variable, which would be a
/// data race between threads.
KNODE_INLINE double log_gamma(double x) {
#ifdef __CUDA_ARCH__
  return std::lgamma(x);
#else
  int sign = 0;
  return ::lgamma_r(x, &sign);
#endif
}

/// Returns exp(x^2) erfc(x), for x >= 0.
KNODE_INLINE double scaled_erfc(double x) {
#ifdef __CUDA_ARCH__
  return ::erfcx(x);
#else
  if (x < 10) return std::exp(x * x) * std::erfc(x);
  double series = 1;  // the asymptotic series, whose 16th term is below 1e-19
  for (int k = 16; k > 0; --k) series = 1 - series * (k - 0.5) / (x * x);
  return series * std::numbers::inv_sqrtpi / x;
#endif
}

}  // namespace knode::detail
