#pragma once

#include <knode/tracking/detail/vector3.hpp>
#include <knode/tracking/tracks.hpp>

namespace knode::detail::tracking {

/// The axes of a plane.
template <class Real>
struct Axes {
  Vector3<Real> u, v;

  KNODE_INLINE Vector3<Real> normal() const { return cross(u, v); }

  KNODE_INLINE bool sound() const {
    return magnitude(dot(u, u) - 1) + magnitude(dot(v, v) - 1) + magnitude(dot(u, v)) <
           axes_rounding;
  }

  /// The direction with these slopes, on the side of the normal or, for a side of -1, against it.
  KNODE_INLINE Vector direction(double slope_u, double slope_v, double side) const {
    return unit(u * slope_u + v * slope_v + normal()) * side;
  }
};

KNODE_INLINE Axes<double> load_axes(const double* from) { return {load3(from), load3(from + 3)}; }

/// Any axes whose normal is this direction.
KNODE_INLINE Axes<double> axes_across(const Vector& direction) {
  const Vector aside = magnitude(direction.y) < 0.8 ? Vector{0, 1, 0} : Vector{0, 0, 1};
  const Vector u = unit(cross(aside, direction));
  return {u, cross(direction, u)};
}

}  // namespace knode::detail::tracking
