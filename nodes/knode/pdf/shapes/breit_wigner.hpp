#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// 1 / ((x - mean)^2 + width^2 / 4).
struct BreitWigner : PositiveShape {
  static constexpr const char* name = "breit_wigner";
  static constexpr std::array keys{"mean", "width"};
  static constexpr const char* demand = "the width must be positive";

  double mean, half_width;

  KNODE_INLINE explicit BreitWigner(const Setup& s) : mean(s.p[0]), half_width(s.p[1] / 2) {}
  KNODE_INLINE bool valid() const { return half_width > 0; }

  KNODE_INLINE Density at(double x) const {
    return {1 / ((x - mean) * (x - mean) + half_width * half_width)};
  }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    slopes[0] = 2 * (x - mean) * at(x).amplitude;
    slopes[1] = -half_width * at(x).amplitude;
  }

  // The difference of two arc tangents is written as a single one, so no digits cancel in the
  // tails.
  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    const T half = p[1] * 0.5;
    return scaled(atan2(half * (b - a), half * half + (a - p[0]) * (b - p[0])) / half);
  }
};

}  // namespace knode::detail::pdf::shapes
