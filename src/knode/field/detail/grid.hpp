#pragma once

// A field as kernels see it.

#include <knode/core/numbers.hpp>
#include <knode/field/field.hpp>

#include <cstdint>

namespace knode::detail {

/// One component on one face of a cell, as a polynomial in the fractions s and t of the cell along
/// the first two axes. The two faces of a cell lie side by side, so that a look-up reads 96 bytes
/// in a row where eight nodes would be in four places.
struct alignas(16) Bilinear {
  float constant, by_s, by_t, by_both;
};

struct GridAxis {
  double first = 0, per_cm = 0;  ///< the first node, and the cells in a cm or a radian
  int cells = 1;
  bool mirrored = false, periodic = false;
  float mirror_signs[3] = {1, 1, 1};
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
  Slab slabs[3];
  /// The longest edge of a cell, and the longest step that cannot pass a feature of the map by.
  double cell = infinity, longest_step = infinity;
  const Bilinear* faces = nullptr;  ///< [cells, cells, nodes, 3]
  std::uint64_t texture = 0;
};

}  // namespace knode::detail
