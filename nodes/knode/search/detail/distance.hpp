#pragma once

// Searches compare measures: squared Euclidean distances, or Manhattan's. No product is fused with
// a sum, so every back end finds the same neighbours, ties too. Rounding keeps order, so the
// measure of a node's box is never on the wrong side of those of its points.

#include <knode/core/detail/block.hpp>
#include <knode/search/detail/tree.hpp>
#include <knode/search/detail/unfused.hpp>

namespace knode::detail::search {

/// A `plain` one is known to be Euclidean, and not periodic.
template <bool plain>
struct Ruler {
  bool manhattan;

  KOKKOS_FORCEINLINE_FUNCTION double add(double measure, double gap) const {
    return measure + unfused_product(gap, !plain && manhattan ? 1 : gap);
  }

  /// The lesser of one gap, and of the way round the box where another is the direct one.
  KOKKOS_FORCEINLINE_FUNCTION static double shorter(double gap, double other, double period) {
    return plain || gap < period - other ? gap : period - other;
  }

  KOKKOS_FORCEINLINE_FUNCTION double add(double measure, double a, double b, double period) const {
    const double gap = Kokkos::abs(a - b);
    return add(measure, shorter(gap, gap, period));
  }

  KOKKOS_FUNCTION double distance(double measure) const {
    return manhattan ? measure : Kokkos::sqrt(measure);
  }
};

/// One query's measures. If `fixed` is not 0, there are so many dimensions.
template <int fixed, bool plain>
class Probe {
 public:
  /// So many points are measured at once.
  static constexpr int group = on_gpu ? 1 : Columns::overshoot;

  KOKKOS_FUNCTION Probe(const Tree& tree, bool manhattan, const Columns& queries, Index query)
      : ruler{manhattan},
        points_(tree.points()),
        query_{queries.data + query, queries.stride},
        bounds_(tree.bounds(0)),
        periods_(tree.periods()),
        dimensions_(tree.dimensions) {
    for (int d = 0; d < fixed; ++d) x_[d] = *query_[d], period_[d] = periods_[d];
  }

  Ruler<plain> ruler;

  KOKKOS_FUNCTION Index query_index() const { return static_cast<Index>(*query_[dimensions()]); }
  KOKKOS_FUNCTION double index(Index point) const { return points_[dimensions()][point]; }
  KOKKOS_FUNCTION double least_index(Index node) const { return low(node)[dimensions()]; }

  /// To the nearest place of a node's box, or to the farthest.
  template <bool farthest = false>
  KOKKOS_FORCEINLINE_FUNCTION double to_box(Index node) const {
    const double *least = low(node), *greatest = least + dimensions() + 1;
    double measure = 0;
    for (int d = 0; d < dimensions(); ++d) {
      const double before = least[d] - x(d), beyond = x(d) - greatest[d];
      const double outside = before > beyond ? before : beyond;
      const double near = outside > 0 ? outside : 0, far = -(before < beyond ? before : beyond);
      measure = ruler.add(measure, farthest ? ruler.shorter(far, near, period(d))
                                            : ruler.shorter(near, far, period(d)));
    }
    return measure;
  }

  KOKKOS_FORCEINLINE_FUNCTION void to_points(Index first, double (&measures)[group]) const {
    for (double& measure : measures) measure = 0;
    for (int d = 0; d < dimensions(); ++d) {
      const double *coordinates = points_[d] + first, own = x(d), length = period(d);
#ifndef KNODE_BACKEND_CUDA
#pragma omp simd
#endif
      for (int i = 0; i < group; ++i)
        measures[i] = ruler.add(measures[i], own, coordinates[i], length);
    }
  }

 private:
  KOKKOS_FUNCTION int dimensions() const { return fixed > 0 ? fixed : dimensions_; }
  KOKKOS_FUNCTION double x(int d) const { return fixed > 0 ? x_[d] : *query_[d]; }
  KOKKOS_FUNCTION double period(int d) const { return fixed > 0 ? period_[d] : periods_[d]; }
  KOKKOS_FUNCTION const double* low(Index node) const {
    return bounds_ + node * 2 * (dimensions() + 1);
  }

  Columns points_, query_;
  const double *bounds_, *periods_;
  int dimensions_;
  double x_[fixed + 1] = {}, period_[fixed + 1] = {};
};

}  // namespace knode::detail::search
