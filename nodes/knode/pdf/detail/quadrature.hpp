#pragma once

#include <knode/core/detail/portable.hpp>

#include <cstdint>

namespace knode::detail::pdf {

struct Quadrature {
  double sum = 0;
  /// The estimated error of the pieces that could not be divided any further.
  double error_estimate = 0;
};

/// A team of `lanes` neighbouring lanes of a warp, which share the nodes of one integral. On a CPU,
/// a team has one lane.
template <int lanes>
struct NodeTeam {
  static constexpr int size = lanes;
  int lane = 0;  ///< in the block

  KNODE_INLINE int rank() const { return lane % size; }

  /// Returns the sum of the value over the team. Each lane gets the same bits.
  KNODE_INLINE double sum(double value) const {
#ifdef __CUDA_ARCH__
    const unsigned members = ((1U << size) - 1) << (lane % 32 - rank());
    for (int gap = size / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(members, value, gap);
#endif
    return value;
  }
};

/// Integrates f(x) from a to b by the 15-point Gauss-Kronrod rule. Each piece is halved until the
/// embedded 7-point rule, and the values at the piece's ends, agree with the 15-point rule. The
/// `tolerance` is relative to the whole integral. Each lane calls accept(x, weight, difference) for
/// its own nodes of the final pieces, where `difference` is the weight minus the node's weight in
/// the 7-point rule.
template <class Team, class Function, class Accept>
KNODE_INLINE Quadrature integrate(Team team, double a, double b, double tolerance, Function f,
                                  Accept accept) {
  constexpr double nodes[] = {
      0.991455371120812639, 0.949107912342758525, 0.864864423359769073, 0.741531185599394440,
      0.586087235467691130, 0.405845151377397167, 0.207784955007898468, 0};
  constexpr double kronrod[] = {0.022935322010529225, 0.063092092629978553, 0.104790010322250184,
                                0.140653259715525919, 0.169004726639267903, 0.190350578064785410,
                                0.204432940075298892, 0.209482141084727828};
  constexpr double gauss[] = {0, 0.129484966168869693, 0, 0.279705391489276668,
                              0, 0.381830050505118945, 0, 0.417959183673469388};
  // The weights that extrapolate the 15 values to the upper end.
  constexpr double to_end[] = {0.006238528645340283,  -0.01845157704696343, 0.030438309530367933,
                               -0.043250815978173978, 0.057719118618911435, -0.073778979644262452,
                               0.091687296848570967,  -0.11292917291898148, 0.13978343178290838,
                               -0.17457035156224132,  0.22117597022489272,  -0.2914186959199906,
                               0.42004719972088291,   -0.70667399340457379, 1.4539837311033124};
  constexpr int deepest = 60, most_divisions = 2000;

  Quadrature result;
  double whole = 0, half = (b - a) / 2;
  std::uint64_t piece = 0;  // of the 2^depth that make up the interval
  for (int depth = 0, divisions = 0; piece >> depth == 0;) {
    const double middle = a + (2 * static_cast<double>(piece) + 1) * half;
    const auto for_each_node = [&](auto use) {
      KNODE_NO_UNROLL
      for (int k = team.rank(); k < 15; k += Team::size) {
        const int pair = k < 8 ? k : 14 - k;
        use(k, middle + (k < 8 ? -half : half) * nodes[pair], kronrod[pair], gauss[pair]);
      }
    };
    double fine = 0, coarse = 0, at_low = 0, at_high = 0;
    KNODE_NO_UNROLL
    for (int end = team.rank(); end < 2; end += Team::size) {
      const double value = f(end == 0 ? middle - half : middle + half);
      (end == 0 ? at_low : at_high) = -value;
    }
    for_each_node([&](int k, double x, double in_fine, double in_coarse) {
      const double value = f(x);
      fine += half * in_fine * value;
      coarse += half * in_coarse * value;
      at_low += to_end[14 - k] * value;
      at_high += to_end[k] * value;
    });
    fine = team.sum(fine), coarse = team.sum(coarse);
    at_low = team.sum(at_low), at_high = team.sum(at_high);
    if (depth == 0) whole = std::abs(fine);
    // A step between the outermost node and the end of the piece shows only in the value at the
    // end.
    const auto unseen = [&](double gap) {
      return std::isfinite(gap) ? std::abs(gap) * half * (1 - nodes[0]) : 0;
    };
    const double error = std::abs(fine - coarse),
                 any_error = error + unseen(at_low) + unseen(at_high);
    if (any_error > tolerance * std::fmax(whole, std::abs(result.sum)) && any_error > 1e-300) {
      // Nodes must stay clear of the ends, where f may be singular.
      if (depth < deepest && half > 0x1p-44 * std::abs(middle) && divisions++ < most_divisions) {
        ++depth, piece *= 2, half /= 2;
        continue;
      }
      result.error_estimate += error;
    }
    result.sum += fine;
    for_each_node([&](int, double x, double in_fine, double in_coarse) {
      accept(x, half * in_fine, half * (in_fine - in_coarse));
    });
    for (++piece; depth > 0 && piece % 2 == 0;) --depth, piece /= 2, half *= 2;
  }
  return result;
}

}  // namespace knode::detail::pdf
