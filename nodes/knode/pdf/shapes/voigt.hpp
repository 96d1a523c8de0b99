#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// A Breit-Wigner smeared with a Gaussian: the real part of the Faddeeva function w(z), at
/// z = (x - mean + i width / 2) / (sigma sqrt 2).
struct Voigt : PositiveShape {
  static constexpr const char* name = "voigt";
  static constexpr std::array keys{"mean", "width", "sigma"};
  static constexpr const char* demand = "sigma must be positive, and the width not negative";
  static constexpr bool heavy = true;

  double mean, rate, y;

  KNODE_INLINE explicit Voigt(const Setup& s)
      : mean(s.p[0]), rate(1 / (std::numbers::sqrt2 * s.p[2])), y(s.p[1] / 2 * rate) {}
  KNODE_INLINE bool valid() const { return rate > 0 && std::isfinite(rate) && y >= 0; }

  KNODE_INLINE Density at(double x) const { return {faddeeva((x - mean) * rate).real}; }

  KNODE_INLINE void log_slopes(double x, double* slopes) const {
    const double t = (x - mean) * rate;
    const Faddeeva w = faddeeva(t);
    const double unit = rate / w.real;
    slopes[0] = -unit * w.slope_real;
    slopes[1] = -unit * w.slope_imaginary / 2;
    slopes[2] = -unit * std::numbers::sqrt2 * (t * w.slope_real - y * w.slope_imaginary);
  }

  struct Faddeeva {
    double real, slope_real, slope_imaginary;
  };

  /// Computes w = (i / pi) Int exp(-t^2) / (z - t) dt, and the derivative w', whose integrand has
  /// another factor of -2 t. It uses the trapezoidal rule plus the residue at t = z. With a step of
  /// 1/2, the error is exp(-4 pi^2). There are two grids, and the one whose nodes are further from
  /// z is used. The real part is a sum of positive terms, so it keeps its relative accuracy in the
  /// tails.
  KNODE_INLINE Faddeeva faddeeva(double x) const {
    constexpr double pi = std::numbers::pi, step = 0.5;
    constexpr double sixteenth = 0.9394130628134758, quarter = 0.7788007830714049;  // exp(-those)
    const double turns = x / step - std::floor(x / step);
    const double offset = std::abs(turns - 0.5) < 0.25 ? 0 : 1;  // in half steps

    const double square_real = x * x - y * y, square_imaginary = 2 * x * y;
    double weight = 1 + offset * (sixteenth - 1), fall = quarter * (1 + offset * (quarter - 1));
    double moment0 = 0, moment2 = 0, moment4 = 0;
    unrolled<13>([&](int k) {
      const double t = (k + offset / 2) * step, gap = square_real - t * t;
      const double once = k == 0 ? (1 + offset) / 2 : 1;  // the node at 0 has no mirror image
      const double term = once * weight / (gap * gap + square_imaginary * square_imaginary);
      moment0 += term;
      moment2 += term * (t * t);
      moment4 += term * (t * t) * (t * t);
      weight *= fall;
      fall *= quarter * quarter;
    });

    // The residue is 2 exp(-z^2) q / (q -+ 1), with q = exp(2 pi i z / step).
    const double matters = std::abs(x) < 25 && y < pi / step ? 1 : 0;
    const double damping = matters * 2 * pi * y / step, turn = 2 * pi * turns;
    const double phase = matters * (turn - square_imaginary), q = std::exp(-damping);
    // The cosines are written as sines, because a compiler would merge a sine and a cosine into a
    // call that has no vector form.
    const double below_real = q * std::sin(turn + pi / 2) + 2 * offset - 1;
    const double below_imaginary = q * std::sin(turn);
    const double cosine = std::sin(phase + pi / 2), sine = std::sin(phase);
    const double size = 2 * matters * std::exp(-matters * square_real - damping) /
                        (below_real * below_real + below_imaginary * below_imaginary);
    const double pole_real = size * (cosine * below_real + sine * below_imaginary);
    const double pole_imaginary = size * (sine * below_real - cosine * below_imaginary);

    constexpr double unit = 2 * step / pi;
    return {unit * y * ((x * x + y * y) * moment0 + moment2) + pole_real,
            -2 * (unit * square_imaginary * moment2 + x * pole_real - y * pole_imaginary),
            -2 * (unit * (square_real * moment2 - moment4) + x * pole_imaginary + y * pole_real)};
  }
};

}  // namespace knode::detail::pdf::shapes
