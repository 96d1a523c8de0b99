#pragma once

// A field as kernels see it.

#include <knode/core/numbers.hpp>
#include <knode/field/field.hpp>

#include <cstdint>

namespace knode::detail::field {

/// Three components and a fourth that pads them, so that one load or a texture takes a node.
struct alignas(16) FieldNode {
  float b[4];
};

struct GridAxis {
  double first = 0, per_cm = 0;  ///< the first node, and the cells in a cm or a radian
  int cells = 1;
  bool mirrored = false, periodic = false;
};

/// The planes of nodes across x, y or z are where coordinate * per_cm - first is whole.
struct Planes {
  double per_cm = 0, first = 0;
};

/// The field is zero unless a coordinate lies between two walls.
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
  /// A mirror flips the component across it, except that a dipole's in y flips the other two.
  bool dipole = false;
  Slab slabs[3];
  bool has_gap = false;  ///< between mirror images, or around the axis
  Planes planes[3];
  /// The longest edge of a cell, and the longest step that cannot pass a feature of the map by.
  double cell = infinity, longest_step = infinity;
  const FieldNode* nodes = nullptr;  ///< one more along each axis than it has cells
  std::uint64_t texture = 0;
};

}  // namespace knode::detail::field
