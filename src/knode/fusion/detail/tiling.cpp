#include <knode/core/context.hpp>
#include <knode/fusion/detail/tiling.hpp>

#include <algorithm>
#include <bit>
#include <vector>

namespace knode::detail::fusion {
namespace {

// Returns the number of terms in an item, if each lane has an item of its own.
Index length_across(Index kept, Index summed) {
  constexpr Index enough_lanes = on_gpu ? 1 << 18 : 1 << 17, shortest = 32;
  return std::max(shortest, ceil_div(summed, ceil_div(enough_lanes, std::max<Index>(kept, 1))));
}

// Returns the number of terms in an item, if several lanes share it.
Index length_along(Index kept, Index summed) {
  constexpr Index most_splits = 1 << 15;
  const Index shortest = std::max<Index>(ceil_div(summed, most_splits), 1);
  if (!on_gpu) return round_up(shortest, 8192);
  if (summed <= 2 * warp_size) return 2 * warp_size;
  // A launch that is too small to fill a GPU is fastest with few elements for each lane.
  const Index for_a_lane = std::clamp<Index>(kept * summed / 4096, 1, 16);
  // If there are many rows, they are not cut, since a piece of a row would be too short for its
  // overhead.
  if (for_a_lane >= 8 && kept >= warp_size && summed <= 64 * warp_size)
    return round_up(summed, warp_size);
  return round_up(shortest, for_a_lane * warp_size);
}

// If there are many short rows, each gets few lanes. A lane's setup and its share of the final sum
// cost as much as several elements. Four lanes still read whole sectors of memory.
int lanes_along(Index kept, Index summed) {
  const Index for_a_lane = std::clamp<Index>(kept * summed >> 18, 1, 8);
  const Index useful = std::max(ceil_div(summed, for_a_lane), std::min<Index>(summed, 4));
  return static_cast<int>(std::bit_ceil<unsigned>(std::min<Index>(useful, warp_size)));
}

}  // namespace

Axes innermost(Axes axes) { return std::bit_floor(axes); }

Index Grid::stride(Axes axes, int axis) const {
  if (!has(axes, axis)) return 0;
  Index product = 1;
  for (int d = axis + 1; d < rank; ++d)
    product *= has(axes, d) ? std::max<Index>(extents[d], 1) : 1;
  return product;
}

Axes axes_of(const Shape& array, const Shape& shape) {
  Axes axes = 0;
  for (int d = 0; d < shape.rank(); ++d) {
    const int own = d - (shape.rank() - array.rank());
    const bool varies = array.size() == shape.size() || (own >= 0 && array[own] != 1);
    if (varies && shape[d] != 1) axes |= 1 << d;
  }
  return axes;
}

Grid coalesce(const Shape& shape, std::span<Axes* const> sets) {
  Grid grid;
  std::vector<Axes> merged(sets.size());
  for (int d = 0, previous = -1; d < shape.rank(); ++d) {
    if (shape[d] == 1) continue;
    const auto is_alike = [&](const Axes* set) { return has(*set, d) == has(*set, previous); };
    if (previous >= 0 && std::ranges::all_of(sets, is_alike)) {
      grid.extents[grid.rank - 1] *= shape[d];
    } else {
      for (std::size_t k = 0; k < sets.size(); ++k) merged[k] |= has(*sets[k], d) << grid.rank;
      grid.extents[grid.rank++] = shape[d];
    }
    previous = d;
  }
  for (std::size_t k = 0; k < sets.size(); ++k) *sets[k] = merged[k];
  return grid;
}

Tiling tile(const Grid& grid, Axes axes, Axes summable, Index length) {
  constexpr Index long_row = on_gpu ? 128 : 64, short_sum = on_gpu ? 8 : 32;
  // Within a long row, finding an element takes no division.
  const Axes row = innermost(axes);
  const bool sums_rows = (summable & row) != 0;
  const Axes summed = length > 0                                ? summed_in_parts(axes, summable)
                      : sums_rows && grid.size(row) >= long_row ? row
                                                                : summable;

  Tiling tiling{grid, static_cast<Axes>(axes & ~summed), summed};
  const Index kept_size = tiling.kept_size = grid.size(tiling.kept);
  const Index summed_size = tiling.summed_size = grid.size(summed);
  tiling.across = length == 0 && kept_size >= warp_size && (!sums_rows || summed_size < short_sum);
  tiling.length = length > 0      ? length
                  : tiling.across ? length_across(kept_size, summed_size)
                                  : length_along(kept_size, summed_size);
  tiling.splits = ceil_div(summed_size, tiling.length);
  tiling.lanes = tiling.across ? 1 : length > 0 ? warp_size : lanes_along(kept_size, summed_size);
  return tiling;
}

}  // namespace knode::detail::fusion
