#pragma once

#include <knode/core/detail/block.hpp>

namespace knode::detail::spectra {

/// Returns the first position whose value is not finite or not above the value before it, or 0 if
/// there is none. All lanes of the block must call it.
KOKKOS_INLINE_FUNCTION Index first_unordered(const Block& block, const double* values,
                                             Index count) {
  const auto is_bad = [](Pair p) {
    return !(p.second - p.first > 0 && p.second - p.first < infinity);
  };
  const double bad = Tile{block, 0, 0, count - 1}.sum(
      pairs(values, values + 1), [&](Index, Pair pair) { return is_bad(pair) ? 1.0 : 0.0; });
  if (bad == 0) return 0;
  Index k = 1;
  while (!is_bad({values[k - 1], values[k]})) ++k;
  return k;
}

}  // namespace knode::detail::spectra
