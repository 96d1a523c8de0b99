#pragma once

// What the statistics of expected and observed counts share.

#include <knode/core/detail/launch.hpp>

#include <numeric>

namespace knode::detail::statistics {

inline void check_bins(std::string_view function, const Shape& expected, const Shape& observed) {
  require(expected.squeezed() == observed.squeezed(), function, ": the expectation has the shape ",
          expected, " but the data ", observed);
}

inline std::vector<int> all_axes(const Shape& shape) {
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Returns the sum of term(bin) over a tile. Only if that sum is not finite are the bins inspected
/// one by one. report(i, bin) is then called for each bin whose term is not finite.
template <class Load, class Term, class Report>
KOKKOS_FUNCTION double checked_sum(const Tile& tile, Load load, Term term, Report report) {
  const double sum = tile.sum(load, [&](Index, const auto& bin) { return term(bin); });
  if (Kokkos::isfinite(sum)) return sum;
  tile.inspect([&](Index i) {
    if (const auto bin = load(i); !Kokkos::isfinite(term(bin))) report(i, bin);
  });
  return sum;
}

}  // namespace knode::detail::statistics
