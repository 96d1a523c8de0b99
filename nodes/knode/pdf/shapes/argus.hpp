#pragma once

#include <knode/core/detail/gpu_math.hpp>
#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// x sqrt(u) exp(slope u), with u = 1 - (x / endpoint)^2; 0 from the endpoint on.
struct Argus : PositiveShape {
  static constexpr const char* name = "argus";
  static constexpr std::array keys{"endpoint", "slope"};
  static constexpr const char* demand =
      "the range must start at 0 or above, and below the endpoint";

  double endpoint, slope, half_inverse, half_inverse_square, low;

  KNODE_INLINE explicit Argus(const Setup& s)
      : endpoint(s.p[0]),
        slope(s.p[1]),
        half_inverse(0.5 / endpoint),
        half_inverse_square(half_inverse / endpoint),
        low(s.low) {}
  KNODE_INLINE bool valid() const { return 0 <= low && low < endpoint; }

  /// Returns u, or 0 where u would be negative.
  KNODE_INLINE double u_at(double x) const {
    const double half = (endpoint - x) * (half_inverse + x * half_inverse_square);
    return half + std::abs(half);
  }

  KNODE_INLINE Density at(double x) const { return {x * quick_sqrt(u_at(x)), slope * u_at(x)}; }

  template <class Use>
  KNODE_INLINE void kinks(Use use) const {
    use(endpoint);
  }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    slopes[0] = (2 * slope + 1 / u_at(x)) * x * x * (4 * half_inverse_square * half_inverse);
    slopes[1] = u_at(x);
  }

  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    if (a >= endpoint) return {};
    const T square = p[0] * p[0], &c = p[1];
    const T from = (p[0] - b) * (p[0] + b) / square, to = (p[0] - a) * (p[0] + a) / square;
    if (b >= endpoint) return square * 0.5 * up_to(to, c);
    if (slope * from.value < -1) return square * 0.5 * (beyond(from, c) + -1 * beyond(to, c));
    return square * 0.5 * (up_to(to, c) + -1 * up_to(from, c));
  }

  /// Returns the integral of sqrt(t) exp(c t) from u to infinity, for c < 0.
  template <class T>
  KNODE_OUTLINE static Scaled<T> beyond(const T& u, const T& c) {
    const T root = sqrt(-c * u);
    return scaled((root + erfcx(root) * (0.5 / std::numbers::inv_sqrtpi)) / (-c * sqrt(-c)), c * u);
  }

  /// Returns the integral of sqrt(t) exp(c t) from 0 to u.
  template <class T>
  KNODE_OUTLINE static Scaled<T> up_to(const T& u, const T& c) {
    const T z = c * u;
    if (z.value < -0.25) {
      const T root = sqrt(-z);
      return scaled((erf(root) * (0.5 / std::numbers::inv_sqrtpi) - root * exp(z)) /
                    (-c * sqrt(-c)));
    }
    T term = 1, sum = 0;
    if (z.value > 40) {  // the asymptotic series
      for (int k = 1; k < 30; term = term * (k++ - 1.5) / z) sum = sum + term;
      return scaled(sum * sqrt(u) / c, z);
    }
    for (int k = 0; k < 3 || std::abs(term.value) > 1e-17 * sum.value; ++k) {
      sum = sum + term * (1 / (k + 1.5));
      term = term * z * (1.0 / (k + 1));
    }
    return scaled(sum * u * sqrt(u));
  }
};

}  // namespace knode::detail::pdf::shapes
