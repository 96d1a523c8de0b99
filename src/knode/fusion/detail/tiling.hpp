#pragma once

// The loops of a fused kernel, and how they are cut into pieces of work. That depends on the shapes
// alone, and so does the order in which a sum is added up.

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
/// The innermost of them, alone; none if there is none.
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

  /// The distance along `axis` between the elements of an array with these axes; 0 if it lacks it.
  Index stride(Axes axes, int axis) const;

  /// The position of the element at these coordinates.
  template <class Integer>
  KNODE_INLINE Index offset(Axes axes, const Integer* at) const {
    Index offset = 0;
    KNODE_NO_UNROLL
    for (int d = 0; axes >> d != 0 && d < rank; ++d) {
      if (has(axes, d)) offset = offset * extents[d] + at[d];
    }
    return offset;
  }

  /// The reverse: it sets the coordinates along these axes.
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

/// The axes of `shape` along which an array that broadcasts to it varies. An array of the same size
/// has them all.
Axes axes_of(const Shape& array, const Shape& shape);

/// The grid of a shape, without its axes of extent 1, and with neighbours merged where none of the
/// sets tells them apart. The sets are changed to refer to that grid.
Grid coalesce(const Shape& shape, std::span<Axes* const> sets);

/// An item of work has one combination of the `kept` axes, and `length` consecutive ones of the
/// `summed` axes: one of `splits` such pieces. Items are numbered with the kept axes running
/// fastest.
struct Tiling {
  Grid grid;
  Axes kept, summed;
  Index kept_size, summed_size, length, splits;
  /// Whether neighbouring lanes of a warp or a vector have different items. If not, they share one.
  bool across;
  /// On a GPU, the lanes that share an item: a power of 2, up to a warp.
  int lanes;

  KNODE_INLINE Index items() const { return kept_size * splits; }
};

inline constexpr int warp_size = 32;

/// The axes that an item of a prescribed length runs over. If the kernel has several axes, no item
/// reaches across two rows of axis 0.
inline Axes summed_in_parts(Axes axes, Axes summable) {
  return axes == 1 ? axes : static_cast<Axes>(summable & ~1);
}

/// `summable` are those of the `axes` that every sum of the kernel runs over. Unless it is 0,
/// `length` is prescribed.
Tiling tile(const Grid& grid, Axes axes, Axes summable, Index length = 0);

}  // namespace knode::detail::fusion
