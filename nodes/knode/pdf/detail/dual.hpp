#pragma once

// Forward-mode automatic differentiation with dual numbers, for the integrals of shapes.

#include <knode/core/detail/special_functions.hpp>

namespace knode::detail::pdf {

/// A number together with its derivatives with respect to N parameters.
template <int N>
struct Dual {
  double value;
  double slope[N] = {};

  KNODE_INLINE Dual(double value = 0) : value(value) {}

  /// Applies the chain rule to f(x) or f(x, y), given the value of f and its partial derivatives.
  KNODE_INLINE static Dual chain(double f, double by_x, const Dual& x) {
    Dual result = f;
    for (int i = 0; i < N; ++i) result.slope[i] = by_x * x.slope[i];
    return result;
  }
  KNODE_INLINE static Dual chain(double f, double by_x, const Dual& x, double by_y, const Dual& y) {
    Dual result = f;
    for (int i = 0; i < N; ++i) result.slope[i] = by_x * x.slope[i] + by_y * y.slope[i];
    return result;
  }

  KNODE_INLINE friend Dual operator-(const Dual& x) { return chain(-x.value, -1, x); }
  KNODE_INLINE friend Dual operator+(const Dual& x, const Dual& y) {
    return chain(x.value + y.value, 1, x, 1, y);
  }
  KNODE_INLINE friend Dual operator-(const Dual& x, const Dual& y) {
    return chain(x.value - y.value, 1, x, -1, y);
  }
  KNODE_INLINE friend Dual operator*(const Dual& x, const Dual& y) {
    return chain(x.value * y.value, y.value, x, x.value, y);
  }
  KNODE_INLINE friend Dual operator/(const Dual& x, const Dual& y) {
    const double inverse = 1 / y.value, quotient = x.value * inverse;
    return chain(quotient, inverse, x, -quotient * inverse, y);
  }

  KNODE_INLINE friend Dual sqrt(const Dual& x) {
    const double root = std::sqrt(x.value);
    return chain(root, 0.5 / root, x);
  }
  KNODE_INLINE friend Dual exp(const Dual& x) {
    const double power = std::exp(x.value);
    return chain(power, power, x);
  }
  KNODE_INLINE friend Dual log1p(const Dual& x) {
    return chain(std::log1p(x.value), 1 / (1 + x.value), x);
  }
  KNODE_INLINE friend Dual atan2(const Dual& y, const Dual& x) {
    const double inverse = 1 / (x.value * x.value + y.value * y.value);
    return chain(std::atan2(y.value, x.value), x.value * inverse, y, -y.value * inverse, x);
  }
  KNODE_INLINE friend Dual erf(const Dual& x) {
    const double gaussian = std::exp(-x.value * x.value);
    return chain(std::erf(x.value), 2 * std::numbers::inv_sqrtpi * gaussian, x);
  }
  /// Returns exp(x^2) erfc(x), for x >= 0.
  KNODE_INLINE friend Dual erfcx(const Dual& x) {
    const double f = scaled_erfc(x.value);
    return chain(f, 2 * (x.value * f - std::numbers::inv_sqrtpi), x);
  }
  /// Returns (exp(x) - 1) / x, for x <= 0.
  KNODE_INLINE friend Dual exprel(const Dual& x) {
    const double z = x.value, f = z == 0 ? 1 : std::expm1(z) / z;
    const double near_0 = 1.0 / 2 + z * (1.0 / 3 + z * (1.0 / 8 + z * (1.0 / 30 + z / 144)));
    return chain(f, z > -0.005 ? near_0 : (std::exp(z) - f) / z, x);
  }
};

/// The number amplitude * e^exponent, which can lie far beyond the range of a double. Only the
/// amplitude has derivatives.
template <class T>
struct Scaled {
  T amplitude = 0;
  double exponent = -1e300;

  KNODE_INLINE friend Scaled operator+(const Scaled& a, const Scaled& b) {
    const double top = std::fmax(a.exponent, b.exponent);
    return {a.amplitude * std::exp(a.exponent - top) + b.amplitude * std::exp(b.exponent - top),
            top};
  }
  KNODE_INLINE friend Scaled operator*(const T& factor, const Scaled& a) {
    return {factor * a.amplitude, a.exponent};
  }
};

template <class T>
KNODE_INLINE Scaled<T> scaled(const T& amplitude, const T& exponent = 0) {
  return {amplitude * T::chain(1, 1, exponent), exponent.value};
}

/// Returns the integral of exp(rate * t) from 0 to `length`.
template <class T>
KNODE_INLINE Scaled<T> exponential_area(const T& rate, const T& length) {
  const T rise = rate * length;
  return rise.value > 0 ? scaled(length * exprel(-rise), rise) : scaled(length * exprel(rise));
}

/// Returns the integral of exp(-t^2 / 2) from `from` to `to`.
template <class T>
KNODE_INLINE Scaled<T> gaussian_area(const T& from, const T& to) {
  constexpr double unit = std::numbers::sqrt2 / 2, half_area = unit / std::numbers::inv_sqrtpi;
  const bool mirrored = to.value < 0;
  const T a = (mirrored ? -to : from) * unit, b = (mirrored ? -from : to) * unit;
  if (a.value < 0.5) return scaled(half_area * (erf(b) - erf(a)));
  return scaled(half_area * (erfcx(a) - exp((a - b) * (a + b)) * erfcx(b)), -a * a);
}

}  // namespace knode::detail::pdf
