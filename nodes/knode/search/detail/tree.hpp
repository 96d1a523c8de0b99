#pragma once

// A binary tree of boxes in one array of doubles, so that it can be a graph's value. The points are
// reordered so that each node has a contiguous range of them. Node 1 is the root, and the two
// children of a node are stored next to each other.

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>
#include <knode/core/detail/portable.hpp>

#include <cmath>
#include <optional>
#include <vector>

namespace knode {
struct TreeOptions;
}

namespace knode::detail::search {

/// Points as a row for each coordinate, and one more row for their indices.
struct Columns {
  /// A vector loop may read this far beyond the last point.
  static constexpr int overshoot = 16;

  double* data;
  Index stride;

  static constexpr Index stride_for(Index points) { return padded(points + overshoot); }
  KNODE_INLINE double* operator[](int row) const { return data + row * stride; }
};

/// The extent of a node's points along one axis.
struct alignas(16) Extent {
  double low, high;
};

/// A node's place in the tree.
struct alignas(16) Links {
  std::uint32_t begin, end;   ///< the range of its points
  std::uint32_t child;        ///< the first of its two children, or 0 for a leaf
  std::uint32_t least_index;  ///< among its points; it lets a search skip ties
};

struct Tree {
  static constexpr int most_dimensions = 16, most_depth = 64;
  static constexpr Index largest_leaf = 32;  ///< in points

  Index size = 0;
  int dimensions = 0;
  int depth = 0;          ///< the levels of splits; before the build, those of a median-split tree
  Index most_leaves = 1;  ///< that the memory has room for
  bool periodic = false, brute_force = false, morton = false;
  double* memory = nullptr;

  KNODE_INLINE int rows() const { return dimensions + 1; }
  KNODE_INLINE Columns points() const { return {memory, Columns::stride_for(size)}; }
  /// The length of the periodic box along each axis.
  KNODE_INLINE double* periods() const { return points()[rows()]; }
  /// Each node is stored as its Links, followed by an Extent for each axis.
  KNODE_INLINE Links& links(Index node) const {
    return reinterpret_cast<Links*>(periods() + padded(dimensions))[node * rows()];
  }
  KNODE_INLINE Extent* box(Index node) const { return reinterpret_cast<Extent*>(&links(node) + 1); }

  /// Fills in a node without children from its points.
  KNODE_INLINE void make_leaf(Index node, std::uint32_t begin, std::uint32_t end) const {
    for (int row = 0; row < rows(); ++row) {
      const double* x = points()[row];
      Extent extent{x[begin], x[begin]};
      for (Index i = begin + 1; i < end; ++i) {
        extent.low = x[i] < extent.low ? x[i] : extent.low;
        extent.high = x[i] > extent.high ? x[i] : extent.high;
      }
      if (row < dimensions) {
        box(node)[row] = extent;
      } else {
        links(node) = {begin, end, 0, static_cast<std::uint32_t>(extent.low)};
      }
    }
  }

  Index doubles() const {
    return rows() * (Columns::stride_for(size) + 4 * most_leaves) + padded(dimensions);
  }
  Tree in(const double* array) const {
    Tree placed = *this;
    placed.memory = const_cast<double*>(array);
    return placed;
  }
};

/// Beyond this, squares could overflow.
inline constexpr double largest_coordinate = 1e150;

KNODE_INLINE bool is_valid_coordinate(double x) { return std::abs(x) <= largest_coordinate; }

/// The coordinate within a periodic box from 0 to `period`. An invalid one becomes 0.
KNODE_INLINE double wrapped(double x, double period) {
  if (!is_valid_coordinate(x)) return 0;
  if ((x >= 0 && x < period) || std::isinf(period)) return x;
  const double rest = std::fmod(x, period);
  return rest < 0 ? rest + period : rest;
}

/// Returns [n, d] for a shape that is [n, d] or [n]. An error calls the array `name`.
Shape points_shape(std::string_view function, std::string_view name, const Shape& shape);
/// Returns a tree without its memory.
Tree plan_tree(std::string_view function, const Shape& points, const TreeOptions& options);
/// Returns the options' box, or infinite lengths if they have none.
std::vector<double> periods_of(const Tree& tree, const TreeOptions& options);

/// The points of a tree as the user gave them. Both arrays are on the device.
struct TreeInput {
  const double *points, *periods;
  FaultSink faults;
  Index entry;  ///< the batch entry that a fault belongs to
};

/// Fills the tree's memory, and returns the tree as it was built. It waits for the device if the
/// plan is Morton order.
Tree build_tree(const Context& context, const double* points, const double* periods, Tree tree,
                Index entry = 0, Index batch = 1);

void build_median_tree(const Context& context, const TreeInput& input, const Tree& tree);
/// Returns the depth, or nothing if Morton order does not suit these points. It waits.
std::optional<int> build_morton_tree(const Context& context, const TreeInput& input,
                                     const Tree& tree);

}  // namespace knode::detail::search
