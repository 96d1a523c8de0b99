#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// One side of a Crystal Ball, at s sigmas from the peak: exp(-s^2 / 2) up to s = alpha, and then
/// exp(-alpha^2 / 2) B^-n, with B = 1 + (s - alpha) alpha / n.
struct PowerTail {
  double alpha, n, ratio;

  KNODE_INLINE PowerTail(double alpha, double n) : PowerTail(alpha, n, alpha / n) {}
  KNODE_INLINE PowerTail(double alpha, double n, double ratio) : alpha(alpha), n(n), ratio(ratio) {}
  KNODE_INLINE bool valid() const { return alpha > 0 && n > 0; }

  // These formulas hold on both sides of alpha, so that a vector loop needs no branch.
  KNODE_INLINE double core(double s) const { return chosen(s < alpha, s, alpha); }
  KNODE_INLINE double base(double s) const { return 1 + (s - core(s)) * ratio; }
  KNODE_INLINE double exponent(double s) const {
    return -0.5 * core(s) * core(s) - n * std::log(base(s));
  }

  KNODE_INLINE double by_s(double s) const { return -core(s) / base(s); }
  KNODE_INLINE double by_alpha(double s) const {
    return -(s - core(s)) * (1 + alpha * ratio) / base(s);
  }
  KNODE_INLINE double by_n(double s) const { return 1 - 1 / base(s) - std::log(base(s)); }

  template <class T>
  KNODE_OUTLINE static Scaled<T> area(const T& alpha, const T& n, const T& from, const T& to) {
    if (to.value <= alpha.value) return gaussian_area(from, to);
    const bool has_core = from.value < alpha.value;
    const T ratio = alpha / n, start = has_core ? alpha : from, rise = (start - alpha) * ratio;
    Scaled<T> tail = exponential_area(1 - n, log1p((to - start) * ratio / (1 + rise)));
    tail =
        scaled(tail.amplitude / ratio, tail.exponent + (1 - n) * log1p(rise) - alpha * alpha * 0.5);
    return has_core ? gaussian_area(from, alpha) + tail : tail;
  }
};

/// A Gaussian with a power-law tail: on the left, or on the right if alpha is negative.
struct CrystalBall : PositiveShape {
  static constexpr const char* name = "crystal_ball";
  static constexpr std::array keys{"mean", "sigma", "alpha", "n"};
  static constexpr const char* demand = "sigma and n must be positive, and alpha not 0";

  double mean, side, rate;
  PowerTail tail;

  KNODE_INLINE explicit CrystalBall(const Setup& s)
      : mean(s.p[0]),
        side(s.p[2] < 0 ? 1 : -1),
        rate(side / s.p[1]),
        tail(-side * s.p[2], s.p[3]) {}
  KNODE_INLINE bool valid() const { return side * rate > 0 && std::isfinite(rate) && tail.valid(); }

  KNODE_INLINE Density at(double x) const { return {1, tail.exponent((x - mean) * rate)}; }

  template <class Use>
  KNODE_INLINE void kinks(Use use) const {
    use(mean + tail.alpha / rate);
  }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    const double s = (x - mean) * rate;
    slopes[0] = -rate * tail.by_s(s);
    slopes[1] = side * s * slopes[0];
    slopes[2] = -side * tail.by_alpha(s);
    slopes[3] = tail.by_n(s);
  }

  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    const T from = (a - p[0]) / p[1], to = (b - p[0]) / p[1];
    return p[1] * (side > 0 ? PowerTail::area(-p[2], p[3], from, to)
                            : PowerTail::area(p[2], p[3], -to, -from));
  }
};

}  // namespace knode::detail::pdf::shapes
