#pragma once

#include <knode/core/detail/portable.hpp>

#include <cstdint>

namespace knode::detail {

struct Quadrature {
  double sum = 0;
  /// The estimated error of the pieces that could not be divided any further.
  double doubt = 0;
};

/// Integrates f(x) from a to b by the 15-point Gauss-Kronrod rule, halving each piece until the
/// embedded 7-point rule agrees to 1e-11 of the whole. Calls accept(x, weight) for the final nodes.
template <class Function, class Accept>
KNODE_INLINE Quadrature integrate(double a, double b, Function f, Accept accept) {
  constexpr double nodes[] = {
      0.991455371120812639, 0.949107912342758525, 0.864864423359769073, 0.741531185599394440,
      0.586087235467691130, 0.405845151377397167, 0.207784955007898468, 0};
  constexpr double kronrod[] = {0.022935322010529225, 0.063092092629978553, 0.104790010322250184,
                                0.140653259715525919, 0.169004726639267903, 0.190350578064785410,
                                0.204432940075298892, 0.209482141084727828};
  constexpr double gauss[] = {0, 0.129484966168869693, 0, 0.279705391489276668,
                              0, 0.381830050505118945, 0, 0.417959183673469388};
  constexpr int deepest = 60, most_divisions = 2000;

  Quadrature result;
  double whole = 0, half = (b - a) / 2;
  std::uint64_t piece = 0;  // of the 2^depth that make up the interval
  for (int depth = 0, divisions = 0; piece >> depth == 0;) {
    const double middle = a + (2 * static_cast<double>(piece) + 1) * half;
    const auto for_each_node = [&](auto use) {
      KNODE_NO_UNROLL
      for (int k = 0; k < 15; ++k)
        use(middle + (k < 8 ? -nodes[k] : nodes[14 - k]) * half, k < 8 ? k : 14 - k);
    };
    double fine = 0, coarse = 0;
    for_each_node([&](double x, int k) {
      const double value = half * f(x);
      fine += kronrod[k] * value;
      coarse += gauss[k] * value;
    });
    if (depth == 0) whole = std::abs(fine);
    const double error = std::abs(fine - coarse);
    if (error > 1e-11 * std::fmax(whole, std::abs(result.sum)) && error > 1e-300) {
      // Nodes must stay clear of the ends, where f may be singular.
      if (depth < deepest && half > 0x1p-44 * std::abs(middle) && divisions++ < most_divisions) {
        ++depth, piece *= 2, half /= 2;
        continue;
      }
      result.doubt += error;
    }
    result.sum += fine;
    for_each_node([&](double x, int k) { accept(x, half * kronrod[k]); });
    for (++piece; depth > 0 && piece % 2 == 0;) --depth, piece /= 2, half *= 2;
  }
  return result;
}

}  // namespace knode::detail
