#pragma once

// A field as kernels see it.

#include <knode/core/numbers.hpp>
#include <knode/field/field.hpp>

#include <cstdint>

namespace knode::detail::field {

/// The field's three components at a node. The fourth number is padding, so that one load or one
/// texel holds a whole node.
struct alignas(16) FieldNode {
  float b[4];
};

struct GridAxis {
  /// The coordinate of the first node, and the number of cells in a cm or a radian.
  double first = 0, per_cm = 0;
  int cells = 1;
  bool mirrored = false, periodic = false;
};

/// The planes of nodes at right angles to x, y or z. They lie where coordinate * per_cm - first is
/// a whole number.
struct Planes {
  double per_cm = 0, first = 0;
};

/// A pair of walls. The field is zero unless the coordinate lies between `low` and `high`.
struct Slab {
  enum class Coordinate {
    plain,
    squared,  ///< for two mirror images with a gap between them
    radial    ///< x^2 + y^2
  };
  Coordinate coordinate = Coordinate::plain;
  double low = -infinity, high = infinity;
};

struct Grid {
  enum class Kind { uniform, cartesian, axial, cylindrical };

  Kind kind = Kind::uniform;
  Lookup lookup = Lookup::linear;
  Outside outside = Outside::clamp;
  double uniform[3] = {}, origin[3] = {};
  GridAxis axes[3];  ///< x, y and z, or r, phi and z
  /// A mirror flips the component at right angles to it. The exception is a dipole's mirror in y,
  /// which flips the other two components.
  bool dipole = false;
  Slab slabs[3];
  bool has_gap = false;  ///< between mirror images, or around the axis
  Planes planes[3];
  /// The longest edge of a cell, and the longest step that cannot skip a feature of the map.
  double cell = infinity, longest_step = infinity;
  const FieldNode* nodes = nullptr;  ///< each axis has one node more than it has cells
  std::uint64_t texture = 0;
};

}  // namespace knode::detail::field
