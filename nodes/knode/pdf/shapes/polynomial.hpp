#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// 1 + a1 x + a2 x^2 + ...
struct Polynomial : ListShape {
  static constexpr const char* name = "polynomial";
  static constexpr std::array keys{"coefficients"};

  const double* coefficient;
  int degree;

  KNODE_INLINE explicit Polynomial(const Setup& s) : coefficient(s.p), degree(s.count) {}

  template <int W, class Use>
  KNODE_INLINE void at(auto x, Use use) const {
    if (degree == 0) return;
    const auto below = [&](int i) { return i > 0 ? coefficient[i - 1] : 1; };
    double sum[W];
    each<W>(
        [&, a = coefficient[degree - 1], b = below(degree - 1)](int k) { sum[k] = a * x[k] + b; });
    KNODE_NO_UNROLL
    for (int i = degree - 2; i >= 0; --i) {
      each<W>([&, b = below(i)](int k) { sum[k] = sum[k] * x[k] + b; });
    }
    each<W>([&](int k) { use(k, sum[k]); });
  }

  template <int W, class Emit>
  KNODE_INLINE void slopes(auto x, Emit emit) const {
    double power[W];
    each<W>([&](int k) { power[k] = 1; });
    KNODE_NO_UNROLL
    for (int i = 0; i < degree; ++i) {
      each<W>([&](int k) { power[k] *= x[k]; });
      emit(i, [&](int k) { return power[k]; });
    }
  }

  KNODE_INLINE double area(double a, double b, double* slopes) const {
    double sum = b - a, power = 1, difference = b - a;  // a^(i+1), and b^(i+2) - a^(i+2)
    for (int i = 0; i < degree; ++i) {
      power *= a;
      difference = b * difference + power * (b - a);
      sum += coefficient[i] * (difference / (i + 2));
      if (slopes) slopes[i] = difference / (i + 2);
    }
    return sum;
  }
};

struct Flat : Polynomial {
  static constexpr const char* name = "flat";
  static constexpr std::array<const char*, 0> keys{};

  KNODE_INLINE explicit Flat(const Setup& s) : Polynomial(s) {}
};

}  // namespace knode::detail::pdf::shapes
