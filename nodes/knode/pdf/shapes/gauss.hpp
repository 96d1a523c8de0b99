#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// exp(-t^2 / 2), with t = (x - mean) / sigma.
struct Gauss : PositiveShape {
  static constexpr const char* name = "gauss";
  static constexpr std::array keys{"mean", "sigma"};
  static constexpr const char* demand = "sigma must be positive";

  double mean, curvature, rate;

  KNODE_INLINE explicit Gauss(const Setup& s)
      : mean(s.p[0]), curvature(0.5 / (s.p[1] * s.p[1])), rate(1 / s.p[1]) {}
  KNODE_INLINE bool valid() const { return rate > 0 && std::isfinite(curvature); }

  KNODE_INLINE Density at(double x) const { return {1, -curvature * (x - mean) * (x - mean)}; }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    slopes[0] = 2 * curvature * (x - mean);
    slopes[1] = slopes[0] * (x - mean) * rate;
  }

  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    return p[1] * gaussian_area((a - p[0]) / p[1], (b - p[0]) / p[1]);
  }
};

}  // namespace knode::detail::pdf::shapes
