#pragma once

// Mathematical functions without branches. The branches in CUDA's own functions keep a lane from
// interleaving several calls, and take as many instructions as the arithmetic does. On the host,
// these are the ordinary functions.

#include <knode/core/detail/portable.hpp>
#include <knode/core/numbers.hpp>

namespace knode::detail {

/// Returns exp(x), for an x that is not NaN. On a GPU, x is first clamped to [-708, 709]. The error
/// is then 6e-16, plus a third of the error that the rounding of x itself causes.
KNODE_INLINE double quick_exp(double x) {
#ifdef __CUDA_ARCH__
  // The constants are the high words of -708 and 709. The high words of doubles are ordered like
  // their magnitudes.
  const int high = ::min(
      static_cast<int>(::min(static_cast<unsigned>(__double2hiint(x)), 0xc0862000U)), 0x40862800);
  x = __hiloint2double(high, __double2loint(x));
  constexpr double rounder = 0x1.8p52, ln2 = 0.6931471805599453, log2e = 1.4426950408889634;
  const double shifted = ::fma(x, log2e, rounder), rest = ::fma(shifted - rounder, -ln2, x);
  // (exp(r) - 1) / r, interpolated at Chebyshev's nodes of [-ln 2 / 2, ln 2 / 2].
  constexpr double series[] = {2.7620201591031547e-07, 2.7632791582662333e-06,
                               2.4801521057868204e-05, 0.00019841190330031338,
                               0.0013888888917367081,  0.008333333367516108,
                               0.041666666666623824,   0.16666666666615237,
                               0.5000000000000001,     1.0000000000000013};
  double sum = series[0];
#pragma unroll
  for (int k = 1; k < 10; ++k) sum = ::fma(sum, rest, series[k]);
  sum = ::fma(sum, rest, 1.0);
  return __hiloint2double(__double2hiint(sum) + __double2loint(shifted) * (1 << 20),
                          __double2loint(sum));
#else
  return std::exp(x);
#endif
}

/// Returns x, or NaN if x is negative. On a GPU, -0 counts as negative.
KNODE_INLINE double unless_negative(double x) {
#ifdef __CUDA_ARCH__
  const unsigned high = ::min(static_cast<unsigned>(__double2hiint(x)), 0x7ff80000U);
  return __hiloint2double(static_cast<int>(high), __double2loint(x));
#else
  return x < 0 ? not_a_number : x;
#endif
}

/// Returns a / b to within 2 units in the last place, for a b between 1e-300 and 1e300.
KNODE_INLINE double quick_divide(double a, double b) {
#ifdef __CUDA_ARCH__
  double inverse = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  const double error = ::fma(-b, inverse, 1.0), quotient = a * inverse;
  return ::fma(quotient, ::fma(error, error, error), quotient);
#else
  return a / b;
#endif
}

/// Returns the square root to within 2 units in the last place. x must be 0 or a normal, finite
/// number.
KNODE_INLINE double quick_sqrt(double x) {
#ifdef __CUDA_ARCH__
  const double at_least_normal =
      __hiloint2double(::max(__double2hiint(x), 1 << 20), __double2loint(x));
  double inverse = 0;  // of the root, to 20 bits; a third-order step refines it
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(at_least_normal));
  const double root = x * inverse, error = ::fma(-root, inverse, 1.0);
  return ::fma(root * error, ::fma(error, 0.375, 0.5), root);
#else
  return std::sqrt(x);
#endif
}

}  // namespace knode::detail
