#pragma once

#include <knode/core/detail/portable.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/shape.hpp>

namespace knode::detail::spectra {

/// Returns the number of bins. Throws unless the edges are a vector of at least two values.
inline Index count_bins(std::string_view function, const Shape& edges) {
  require(edges.squeezed().rank() == 1 && edges.size() >= 2, function,
          ": the edges must be a vector of at least 2 values, not of shape ", edges);
  return edges.size() - 1;
}

/// Returns the number of bins. Also throws unless the last axis of `in` has that many elements.
inline Index check_binned(std::string_view function, const Shape& in, const Shape& edges) {
  const Index bins = count_bins(function, edges);
  require(in.rank() > 0 && in[in.rank() - 1] == bins, function, ": the edges have ", bins,
          " bins, which is not the last axis of the shape ", in);
  return bins;
}

/// Finds bins by NumPy's conventions: each bin includes its lower edge, and the last also includes
/// its upper edge.
class Binning {
 public:
  static constexpr Index outside = -1;

  KNODE_INLINE Binning(const double* edges, Index bins)
      : edges_(edges),
        bins_(bins),
        density_(static_cast<double>(bins) / (edges[bins] - edges[0])) {}

  /// Returns the bin of x, or `outside`. It first tries the bin that equal widths would give, and
  /// then bisects.
  KNODE_INLINE Index find(double x) const {
    if (!(x >= edges_[0] && x <= edges_[bins_])) return outside;
    if (const double guess = (x - edges_[0]) * density_;
        guess >= 0 && guess < static_cast<double>(bins_)) {
      const auto bin = static_cast<Index>(guess);
      if (edges_[bin] <= x && x < edges_[bin + 1]) return bin;
    }
    Index low = 0, high = bins_;
    while (high - low > 1) {
      const Index middle = (low + high) / 2;
      (x < edges_[middle] ? high : low) = middle;
    }
    return low;
  }

  /// Returns the bin of x, or the first or the last bin if x is outside the edges.
  KNODE_INLINE Index nearest(double x) const {
    return x > edges_[0] ? x < edges_[bins_] ? find(x) : bins_ - 1 : 0;
  }

 private:
  const double* edges_;
  Index bins_;
  double density_;
};

}  // namespace knode::detail::spectra
