#pragma once

#include <knode/tracking/detail/vector3.hpp>
#include <knode/tracking/tracks.hpp>

namespace knode::detail::tracking {

/// The axes of a plane.
template <class Real>
struct Axes {
  Vector3<Real> u, v;

  KNODE_INLINE Vector3<Real> normal() const { return cross(u, v); }

  KNODE_INLINE bool is_orthonormal() const {
    return magnitude(dot(u, u) - 1) + magnitude(dot(v, v) - 1) + magnitude(dot(u, v)) <
           axes_rounding;
  }

  /// Returns the gradients of a track's two slopes with respect to its direction.
  KNODE_INLINE Axes slope_gradients(const Vector3<Real>& direction) const {
    const Vector3<Real> n = normal();
    const Real inverse = over(splat<Real>(1), dot(direction, n));
    const auto gradient = [&](const Vector3<Real>& axis) {
      return (axis - n * (dot(direction, axis) * inverse)) * inverse;
    };
    return {gradient(u), gradient(v)};
  }

  /// Returns the direction that has these slopes and points to the side of the normal.
  KNODE_INLINE Vector3<Real> direction(Real slope_u, Real slope_v) const {
    return unit(u * slope_u + v * slope_v + normal());
  }
};

KNODE_INLINE Axes<double> load_axes(const double* from) { return {load3(from), load3(from + 3)}; }

/// Returns whether a direction is so near the y axis that its axes are better built from the z
/// axis.
template <class Real>
KNODE_INLINE MaskOf<Real> is_near_y(const Vector3<Real>& direction) {
  return !(magnitude(direction.y) < 0.8);
}

/// Returns axes whose normal is this direction. They change smoothly with the direction as long as
/// `from_z` stays the same.
template <class Real>
KNODE_INLINE Axes<Real> axes_across(const Vector3<Real>& direction, const MaskOf<Real>& from_z) {
  const Vector3<Real> u = unit(choose<Real>(from_z, {-direction.y, direction.x, Real()},
                                            {direction.z, Real(), -direction.x}));
  return {u, cross(direction, u)};
}

template <class Real>
KNODE_INLINE Axes<Real> axes_across(const Vector3<Real>& direction) {
  return axes_across(direction, is_near_y(direction));
}

/// Returns the axes of the plane that touches a cylinder about the z axis at this point. u goes
/// around the cylinder, and v along it.
template <class Real>
KNODE_INLINE Axes<Real> cylinder_axes(const Vector3<Real>& point) {
  return {unit(Vector3<Real>{-point.y, point.x, Real()}), splat<Real>(Vector{0, 0, 1})};
}

template <class Real>
KNODE_INLINE Axes<Real> choose_axes(const MaskOf<Real>& mask, const Axes<Real>& a,
                                    const Axes<Real>& b) {
  return {choose<Real>(mask, a.u, b.u), choose<Real>(mask, a.v, b.v)};
}

KNODE_INLINE void store_axes(double* to, const Axes<double>& axes) {
  store3(to, axes.u);
  store3(to + 3, axes.v);
}

}  // namespace knode::detail::tracking
