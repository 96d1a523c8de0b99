#pragma once

// A k-d tree in one array of doubles, so that it can be a graph's value. Node 1 is the root, node m
// has the children 2 m and 2 m + 1, and the nodes of a level share the points equally. Points with
// the same coordinate are ordered by their index, so duplicates cannot unbalance it.

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>
#include <knode/core/detail/portable.hpp>

#include <cmath>
#include <vector>

namespace knode {
struct TreeOptions;
}

namespace knode::detail::search {

/// Points as a row for each coordinate, and one more for their indices.
struct Columns {
  /// A vector loop may read so far beyond the last point.
  static constexpr int overshoot = 16;

  double* data;
  Index stride;

  static constexpr Index stride_for(Index points) { return padded(points + overshoot); }
  KNODE_INLINE double* operator[](int row) const { return data + row * stride; }
};

struct Tree {
  static constexpr int most_dimensions = 16, most_depth = 31;

  Index size = 0;
  int dimensions = 0, depth = 0;
  bool periodic = false, brute_force = false;
  double* memory = nullptr;

  KNODE_INLINE int rows() const { return dimensions + 1; }
  KNODE_INLINE Columns points() const { return {memory, Columns::stride_for(size)}; }
  /// The length of the box along each axis.
  KNODE_INLINE double* periods() const { return points()[rows()]; }
  /// The least of each row among a node's points, and then the greatest.
  KNODE_INLINE double* bounds(Index node) const {
    return periods() + padded(dimensions) + node * 2 * rows();
  }
  /// The first point of node 2^level + j.
  KNODE_INLINE Index begin(int level, Index j) const { return j * size >> level; }

  Index doubles() const {
    return rows() * (Columns::stride_for(size) + (Index{4} << depth)) + padded(dimensions);
  }
  Tree in(const double* array) const {
    Tree placed = *this;
    placed.memory = const_cast<double*>(array);
    return placed;
  }
};

/// Beyond this, squares could overflow.
inline constexpr double largest_coordinate = 1e150;

/// The coordinate within a periodic box from 0 to `period`.
KNODE_INLINE double wrapped(double x, double period) {
  if ((x >= 0 && x < period) || std::isinf(period)) return x;
  const double rest = std::fmod(x, period);
  return rest < 0 ? rest + period : rest;
}

/// [n, d] for a shape that is that or [n]. The error calls it `name`.
Shape points_shape(std::string_view function, std::string_view name, const Shape& shape);
/// A tree without its memory.
Tree plan_tree(std::string_view function, const Shape& points, const TreeOptions& options);
/// The options' box, or infinite lengths.
std::vector<double> periods_of(const Tree& tree, const TreeOptions& options);

/// `periods` is on the device. A fault is one of batch entry `entry`.
void build_tree(const Context& context, const double* points, const double* periods,
                const Tree& tree, Index entry = 0, Index batch = 1);

}  // namespace knode::detail::search
