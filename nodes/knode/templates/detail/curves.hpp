#pragma once

// HistFactory's two interpolations between the variations at alpha = -1 and +1. The functions take
// numbers as well as expressions.

#include <knode/core/detail/portable.hpp>

namespace knode::detail::templates {

/// The polynomial 1 + c1 a + ... + c6 a^6, whose value, slope and curvature match those of low^-a
/// at -1 and of high^a at +1. Its odd and its even part each follow from three of those six
/// conditions.
template <class Number>
struct Code4Polynomial {
  Number c1, c2, c3, c4, c5, c6;

  static Code4Polynomial between(const Number& low, const Number& high, const Number& log_low,
                                 const Number& log_high) {
    const Number up = high * log_high, down = low * log_low;
    const Number odd = (high - low) / 2, odd_slope = (up - down) / 2;
    const Number odd_curvature = (up * log_high - down * log_low) / 2;
    const Number even = (high + low) / 2 - 1, even_slope = (up + down) / 2;
    const Number even_curvature = (up * log_high + down * log_low) / 2;
    return {(15 * odd - 7 * odd_slope + odd_curvature) / 8,
            (24 * even - 9 * even_slope + even_curvature) / 8,
            (5 * odd_slope - 5 * odd - odd_curvature) / 4,
            (7 * even_slope - 12 * even - even_curvature) / 4,
            (3 * odd - 3 * odd_slope + odd_curvature) / 8,
            (8 * even - 5 * even_slope + even_curvature) / 8};
  }
};

/// Returns |a| beyond -1 and +1. In between it returns the polynomial of code 4p, which joins |a|
/// smoothly.
KNODE_INLINE double smooth_abs(double a) {
  const double square = a * a;
  return square < 1 ? square * (15 + square * (3 * square - 10)) / 8 : a < 0 ? -a : a;
}

KNODE_INLINE double smooth_abs_slope(double a) {
  const double square = a * a;
  return square < 1 ? a * (15 + square * (9 * square - 20)) / 4 : a < 0 ? -1 : 1;
}

}  // namespace knode::detail::templates
