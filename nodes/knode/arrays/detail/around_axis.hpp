#pragma once

#include <knode/core/detail/launch.hpp>

namespace knode::detail::arrays {

/// An array seen as [outer, extent, inner], where `extent` covers one or more neighbouring axes.
struct AroundAxis {
  Index outer = 1, extent = 1, inner = 1;

  /// Returns the view whose `extent` covers the axes [first, last).
  static AroundAxis of(const Shape& shape, int first, int last) {
    AroundAxis view;
    for (int d = 0; d < shape.rank(); ++d)
      (d < first ? view.outer : d < last ? view.extent : view.inner) *= shape[d];
    return view;
  }

  AroundAxis with(Index other_extent) const { return {outer, other_extent, inner}; }
  Index size() const { return outer * extent * inner; }
  KOKKOS_FUNCTION Index at(Index o, Index i, Index j) const { return (o * extent + i) * inner + j; }

  /// Calls body(o, i, j) for the tile's elements. A CPU divides only once for the whole tile.
  template <class Body>
  KOKKOS_FUNCTION void for_each(const Tile& tile, Body body) const {
    if constexpr (on_gpu) {
      tile.for_each([&](Index element) {
        const Index line = inner == 1 ? element : element / inner;
        const Index o = outer == 1 ? 0 : line / extent;
        body(o, line - o * extent, element - line * inner);
      });
    } else {
      Index o = tile.begin / inner / extent, i = tile.begin / inner % extent,
            j = tile.begin % inner;
      for (Index left = tile.end - tile.begin, count = 0; left > 0; left -= count, j = 0) {
        if (inner == 1) {
          count = Kokkos::min(extent - i, left);
          for (const Index end = i + count; i < end; ++i) body(o, i, 0);
        } else {
          count = Kokkos::min(inner - j, left);
          for (const Index end = j + count; j < end; ++j) body(o, i, j);
          ++i;
        }
        if (i == extent) i = 0, ++o;
      }
    }
  }
};

}  // namespace knode::detail::arrays
