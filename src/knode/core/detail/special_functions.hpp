#pragma once

#include <Kokkos_Core.hpp>

#include <cmath>

namespace knode::detail {

/// ln |Gamma(x)|. The C library's plain lgamma writes a global, which threads would race for.
KOKKOS_INLINE_FUNCTION double log_gamma(double x) {
  KOKKOS_IF_ON_DEVICE((return Kokkos::lgamma(x);))
  KOKKOS_IF_ON_HOST((int sign = 0; return ::lgamma_r(x, &sign);))
}

/// The derivative of log_gamma: by reflection, recurrence up to 12, and the asymptotic series.
KOKKOS_INLINE_FUNCTION double digamma(double x) {
  constexpr double pi = Kokkos::numbers::pi;
  double shift = 0;
  if (x <= 0) {
    shift = -pi / Kokkos::tan(pi * (x - Kokkos::floor(x)));
    x = 1 - x;
  }
  while (x < 12) shift -= 1 / x++;
  const double r = 1 / (x * x);
  return shift + Kokkos::log(x) - 0.5 / x -
         r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
}

}  // namespace knode::detail
