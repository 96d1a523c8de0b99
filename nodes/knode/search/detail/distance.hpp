#pragma once

// Searches compare measures: squared Euclidean distances, or Manhattan's. No product is fused with
// a sum, so every back end finds the same neighbours, ties too. Rounding keeps order, so the
// measure of a node's box is never on the wrong side of those of its points.

#include <knode/core/detail/block.hpp>
#include <knode/core/detail/gpu_loads.hpp>
#include <knode/search/detail/tree.hpp>
#include <knode/search/detail/unfused.hpp>

namespace knode::detail::search {

/// The metric of a search. If `plain` is true, it is known to be Euclidean and not periodic.
template <bool plain>
struct Norm {
  bool manhattan;

  KOKKOS_FORCEINLINE_FUNCTION double add(double measure, double gap) const {
    return measure + unfused_product(gap, !plain && manhattan ? 1 : gap);
  }

  /// Returns the lesser of `gap` and the way round the periodic box, whose direct way is `other`.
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

/// Measures the points and boxes of a tree from one query. `fixed` is the number of dimensions, or
/// 0 if that is only known at run time.
template <int fixed, bool plain>
class Query {
 public:
  /// The number of points that are measured at once.
  static constexpr int group = on_gpu ? 4 : Columns::overshoot;

  KOKKOS_FUNCTION Query(const Tree& tree, bool manhattan, const Columns& queries, Index query)
      : norm{manhattan},
        points_(tree.points()),
        query_{queries.data + query, queries.stride},
        nodes_(&tree.links(0)),
        periods_(tree.periods()),
        dimensions_(tree.dimensions) {
    for (int d = 0; d < fixed; ++d) x_[d] = *query_[d], period_[d] = periods_[d];
  }

  Norm<plain> norm;

  KOKKOS_FUNCTION Index query_index() const { return static_cast<Index>(*query_[dimensions()]); }
  KOKKOS_FUNCTION std::uint32_t index(Index point) const {
    return static_cast<std::uint32_t>(points_[dimensions()][point]);
  }
  KOKKOS_FUNCTION Links links(std::uint32_t node) const { return read_whole(*record(node)); }
  KOKKOS_FUNCTION std::uint32_t least_index(std::uint32_t node) const {
    return record(node)->least_index;
  }

  /// Returns the measure to the nearest place of a node's box, or to the farthest.
  template <bool farthest = false>
  KOKKOS_FORCEINLINE_FUNCTION double to_box(std::uint32_t node) const {
    const auto* box = reinterpret_cast<const Extent*>(record(node) + 1);
    double measure = 0;
    for (int d = 0; d < dimensions(); ++d) {
      const Extent extent = read_whole(box[d]);
      const double before = extent.low - x(d), beyond = x(d) - extent.high;
      const double outside = before > beyond ? before : beyond;
      const double near = outside > 0 ? outside : 0, far = -(before < beyond ? before : beyond);
      measure = norm.add(measure, farthest ? norm.shorter(far, near, period(d))
                                           : norm.shorter(near, far, period(d)));
    }
    return measure;
  }

  template <int count>
  KOKKOS_FORCEINLINE_FUNCTION void to_points(Index first, double (&measures)[count]) const {
    for (double& measure : measures) measure = 0;
    for (int d = 0; d < dimensions(); ++d) {
      const double *coordinates = points_[d] + first, own = x(d), length = period(d);
#ifndef KNODE_BACKEND_CUDA
#pragma omp simd
#endif
      for (int i = 0; i < count; ++i)
        measures[i] = norm.add(measures[i], own, coordinates[i], length);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION double to_point(Index point) const {
    double measure[1];
    to_points(point, measure);
    return measure[0];
  }

 private:
  KOKKOS_FUNCTION int dimensions() const { return fixed > 0 ? fixed : dimensions_; }
  KOKKOS_FUNCTION double x(int d) const { return fixed > 0 ? x_[d] : *query_[d]; }
  KOKKOS_FUNCTION double period(int d) const { return fixed > 0 ? period_[d] : periods_[d]; }
  KOKKOS_FUNCTION const Links* record(std::uint32_t node) const {
    return nodes_ + Index{node} * (dimensions() + 1);
  }

  Columns points_, query_;
  const Links* nodes_;
  const double* periods_;
  int dimensions_;
  double x_[fixed + 1] = {}, period_[fixed + 1] = {};
};

}  // namespace knode::detail::search
