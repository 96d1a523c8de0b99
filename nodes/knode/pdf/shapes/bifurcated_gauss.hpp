#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// A Gaussian with one width on each side of its peak.
struct BifurcatedGauss : PositiveShape {
  static constexpr const char* name = "bifurcated_gauss";
  static constexpr std::array keys{"mean", "sigma_left", "sigma_right"};
  static constexpr const char* demand = "both sigmas must be positive";

  double mean, left_rate, right_rate;

  KNODE_INLINE explicit BifurcatedGauss(const Setup& s)
      : mean(s.p[0]), left_rate(1 / s.p[1]), right_rate(1 / s.p[2]) {}
  KNODE_INLINE bool valid() const {
    return left_rate > 0 && right_rate > 0 && std::isfinite(left_rate + right_rate);
  }

  KNODE_INLINE Density at(double x) const {
    const double t = (x - mean) * rate(x);
    return {1, -0.5 * t * t};
  }

  template <class Use>
  KNODE_INLINE void kinks(Use use) const {
    use(mean);
  }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    const double t = (x - mean) * rate(x);
    slopes[0] = t * rate(x);
    slopes[1] = x < mean ? t * slopes[0] : 0;
    slopes[2] = x < mean ? 0 : t * slopes[0];
  }

  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    const auto side = [](const T& sigma, const T& from, const T& to) {
      return sigma * gaussian_area(from / sigma, to / sigma);
    };
    const T from = a - p[0], to = b - p[0];
    if (b <= mean || a >= mean) return side(p[a < mean ? 1 : 2], from, to);
    return side(p[1], from, 0) + side(p[2], 0, to);
  }

  KNODE_INLINE double rate(double x) const { return chosen(x < mean, left_rate, right_rate); }
};

}  // namespace knode::detail::pdf::shapes
