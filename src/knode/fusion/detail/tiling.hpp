#pragma once

// The loops of a fused kernel, and how they are cut into work items. The cut depends only on the
// shapes, and so does the order in which a sum is added up.

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

#include <cstdint>
#include <span>

namespace knode::detail::fusion {

/// A set of a kernel's axes: bit d stands for axis d, where 0 is the outermost. An array with these
/// axes has an element for each combination of their coordinates, in row-major order.
using Axes = std::uint8_t;
inline constexpr Axes every_axis = 0xff;

KNODE_INLINE bool has(Axes axes, int axis) { return (axes >> axis & 1) != 0; }
inline bool is_within(Axes part, Axes whole) { return (part & ~whole) == 0; }
/// Returns the set that holds only the innermost of these axes, or the empty set if there are none.
Axes innermost(Axes axes);

/// The extents of a kernel's axes.
struct Grid {
  int rank = 0;
  Index extents[Shape::max_rank] = {};

  Axes all() const { return static_cast<Axes>((1 << rank) - 1); }

  KNODE_INLINE Index size(Axes axes) const {
    Index product = 1;
    for (int d = 0; d < rank; ++d) product *= has(axes, d) ? extents[d] : 1;
    return product;
  }

  /// Returns the stride along `axis` of an array with these axes, or 0 if the array lacks that
  /// axis.
  Index stride(Axes axes, int axis) const;

  /// Returns the position of the element at these coordinates, in an array with these axes.
  template <class Integer>
  KNODE_INLINE Index offset(Axes axes, const Integer* at) const {
    Index offset = 0;
    KNODE_NO_UNROLL
    for (int d = 0; axes >> d != 0 && d < rank; ++d) {
      if (has(axes, d)) offset = offset * extents[d] + at[d];
    }
    return offset;
  }

  /// This is the inverse of `offset`. It sets the coordinates along these axes from a position.
  KNODE_INLINE void locate(Axes axes, Index offset, Index* at) const {
    KNODE_NO_UNROLL
    for (int d = rank - 1; axes != 0; --d) {
      if (!has(axes, d)) continue;
      axes ^= 1 << d;
      const Index outer = axes != 0 ? offset / extents[d] : 0;
      at[d] = offset - outer * extents[d];
      offset = outer;
    }
  }
};

/// Returns the axes of `shape` along which an array varies when it is broadcast to `shape`. An
/// array of the same size varies along all of them.
Axes axes_of(const Shape& array, const Shape& shape);

/// Returns the grid of a shape. Axes of extent 1 are dropped, and neighbouring axes are merged if
/// each of the sets has both of them or neither. The sets are changed to refer to the new grid.
Grid coalesce(const Shape& shape, std::span<Axes* const> sets);

/// Says how a grid is cut into work items. The elements along the `summed` axes are cut into
/// `splits` pieces of `length` consecutive elements. An item is one such piece, at one combination
/// of coordinates along the `kept` axes. Items are numbered with the kept axes running fastest.
struct Tiling {
  Grid grid;
  Axes kept, summed;
  Index kept_size, summed_size, length, splits;
  /// If true, neighbouring lanes of a warp or a vector have different items. If false, they share
  /// one.
  bool across;
  /// On a GPU, the number of lanes that share an item. It is a power of 2, and at most a warp.
  int lanes;

  KNODE_INLINE Index items() const { return kept_size * splits; }
};

inline constexpr int warp_size = 32;

/// Returns the axes that an item of a prescribed length runs over. If the kernel has several axes,
/// no item spans two rows of axis 0.
inline Axes summed_in_parts(Axes axes, Axes summable) {
  return axes == 1 ? axes : static_cast<Axes>(summable & ~1);
}

/// Chooses the tiling of a kernel. `summable` are those of the `axes` that every sum of the kernel
/// runs over. Unless `length` is 0, it prescribes the length of an item.
Tiling tile(const Grid& grid, Axes axes, Axes summable, Index length = 0);

}  // namespace knode::detail::fusion
