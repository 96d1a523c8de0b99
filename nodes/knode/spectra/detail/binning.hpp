#pragma once

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

namespace knode::detail {

/// Bins by NumPy's conventions: each holds its lower edge, and the last also its upper one.
class Binning {
 public:
  static constexpr Index outside = -1;

  KNODE_INLINE Binning(const double* edges, Index bins)
      : edges_(edges),
        bins_(bins),
        density_(static_cast<double>(bins) / (edges[bins] - edges[0])) {}

  /// Tries the bin that equal widths would give, and then bisects.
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

 private:
  const double* edges_;
  Index bins_;
  double density_;
};

}  // namespace knode::detail
