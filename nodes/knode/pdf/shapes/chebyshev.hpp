#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// 1 + a1 T1(z) + a2 T2(z) + ..., where z runs from -1 to 1 over the range.
struct Chebyshev : ListShape {
  static constexpr const char* name = "chebyshev";
  static constexpr std::array keys{"coefficients"};

  const double* coefficient;
  int degree;
  double middle, rate;

  KNODE_INLINE explicit Chebyshev(const Setup& s)
      : coefficient(s.p),
        degree(s.count),
        middle((s.low + s.high) / 2),
        rate(2 / (s.high - s.low)) {}

  template <int W, class Use>
  KNODE_INLINE void at(auto x, Use use) const {
    double twice_z[W], last[W], current[W];  // Clenshaw's recurrence
    each<W>([&](int k) { twice_z[k] = (x[k] - middle) * (2 * rate), last[k] = current[k] = 0; });
    KNODE_NO_UNROLL
    for (int i = degree - 1; i >= 0; --i) {
      each<W>([&, a = coefficient[i]](int k) {
        const double next = twice_z[k] * current[k] + (a - last[k]);
        last[k] = current[k];
        current[k] = next;
      });
    }
    each<W>([&](int k) { use(k, twice_z[k] / 2 * current[k] + (1 - last[k])); });
  }

  template <int W, class Emit>
  KNODE_INLINE void slopes(auto x, Emit emit) const {
    double twice_z[W], last[W], current[W];
    each<W>([&](int k) {
      current[k] = (x[k] - middle) * rate;
      twice_z[k] = 2 * current[k];
      last[k] = 1;
    });
    KNODE_NO_UNROLL
    for (int i = 0; i < degree; ++i) {
      emit(i, [&](int k) { return current[k]; });
      each<W>([&](int k) {
        const double next = twice_z[k] * current[k] - last[k];
        last[k] = current[k];
        current[k] = next;
      });
    }
  }

  // The integral of T(n) is T(n+1) / (2n + 2) - T(n-1) / (2n - 2).
  KNODE_INLINE double area(double a, double b, double* slopes) const {
    const double from = (a - middle) * rate, to = (b - middle) * rate;
    double at_from[] = {1, from}, rise[] = {0, to - from}, sum = b - a;  // of T(n-1) and T(n)
    for (int n = 1; n <= degree; ++n) {
      const double next_at_from = 2 * from * at_from[1] - at_from[0];
      const double next_rise = 2 * (to * rise[1] + (to - from) * at_from[1]) - rise[0];
      const double slope = (next_rise / (n + 1) - (n > 1 ? rise[0] / (n - 1) : 0)) / (2 * rate);
      sum += coefficient[n - 1] * slope;
      if (slopes) slopes[n - 1] = slope;
      at_from[0] = at_from[1], at_from[1] = next_at_from;
      rise[0] = rise[1], rise[1] = next_rise;
    }
    return sum;
  }
};

}  // namespace knode::detail::pdf::shapes
