#pragma once

#include <knode/pdf/detail/shape.hpp>
#include <knode/spectra/detail/binning.hpp>

namespace knode::detail::pdf::shapes {

/// A histogram: each bin's content over its width, and 0 outside the edges.
struct Template : ListShape {
  static constexpr const char* name = "template";
  static constexpr std::array keys{"contents", "edges"};
  static constexpr const char* demand = "the edges must increase, and no content be negative";
  static constexpr bool heavy = true;

  int bins;
  const double *contents, *edges;
  double high;

  KNODE_INLINE explicit Template(const Setup& s)
      : bins(s.count / 2), contents(s.p), edges(s.p + bins), high(s.high) {}

  KNODE_INLINE bool valid() const {
    bool is_valid = true;
    for (int bin = 0; bin < bins; ++bin) is_valid &= width(bin) > 0 && contents[bin] >= 0;
    return is_valid;
  }

  KNODE_INLINE double width(Index bin) const { return edges[bin + 1] - edges[bin]; }

  /// Returns the binning without the bins above the range. The upper end of the range then belongs
  /// to the bin below it.
  KNODE_INLINE spectra::Binning in_range() const {
    const Index last = spectra::Binning(edges, bins).find(high);
    return {edges, last > 0 && edges[last] == high ? last : bins};
  }

  template <int W, class Use>
  KNODE_INLINE void at(auto x, Use use) const {
    const spectra::Binning binning = in_range();
    each<W>([&](int k) {
      const Index bin = binning.find(x[k]);
      use(k, bin == spectra::Binning::outside ? 0 : std::abs(contents[bin]) / width(bin));
    });
  }

  template <int W, class Emit>
  KNODE_INLINE void slopes(auto x, Emit emit) const {
    const spectra::Binning binning = in_range();
    Index found[W];
    each<W>([&](int k) { found[k] = binning.find(x[k]); });
    for (int bin = 0; bin < bins; ++bin) {
      emit(bin, [&, height = 1 / width(bin)](int k) { return kept_if(found[k] == bin, height); });
    }
  }

  template <class Use>
  KNODE_INLINE void kinks(Use use) const {
    for (int edge = 0; edge <= bins; ++edge) use(edges[edge]);
  }

  KNODE_INLINE double area(double a, double b, double* slopes) const {
    for (int i = 0; slopes && i <= 2 * bins; ++i) slopes[i] = 0;
    Index bin = a <= edges[0] ? 0 : spectra::Binning(edges, bins).find(a);
    double sum = 0;
    for (; bin != spectra::Binning::outside && bin < bins && edges[bin] < b; ++bin) {
      const double share = (std::fmin(b, edges[bin + 1]) - std::fmax(a, edges[bin])) / width(bin);
      sum += contents[bin] * share;
      if (slopes) slopes[bin] = share;
    }
    return sum;
  }
};

}  // namespace knode::detail::pdf::shapes
