#pragma once

// The parameters (d0, z0, phi, theta, q/p) of a track at its closest approach to a line.

#include <knode/tracking/detail/frame.hpp>
#include <knode/tracking/detail/matrix.hpp>

namespace knode::detail::tracking {

/// Returns the axes of the plane that contains the line and faces the track. d0 is measured along
/// u, and z0 along v.
template <class Real>
KNODE_INLINE Axes<Real> perigee_axes(const Vector3<Real>& axis, const Vector3<Real>& direction) {
  return {unit(cross(axis, direction)), axis};
}

class Perigee {
 public:
  /// `offset` leads from the line's point to the track, and `axis` is the line's direction.
  KNODE_INLINE Perigee(const Vector& axis, const Vector& offset, const Vector& direction)
      : axes_(perigee_axes(axis, direction)),
        offset_(offset),
        direction_(direction),
        sine_(length(cross(axis, direction))) {}

  /// A track that is parallel to the line has no perigee.
  KNODE_INLINE bool exists() const { return sine_ > 1e-12; }

  KNODE_INLINE void store(double* to, double q_over_p) const {
    const auto [first, second] = axes_across(axes_.v);
    to[0] = dot(offset_, axes_.u);
    to[1] = dot(offset_, axes_.v);
    to[2] = std::atan2(dot(direction_, second), dot(direction_, first));
    to[3] = std::atan2(sine_, dot(direction_, axes_.v));
    to[4] = q_over_p;
  }

  /// Returns the perigee's covariance, given the track's covariance on the `perigee_axes`.
  KNODE_INLINE Symmetric<5> covariance(const Symmetric<5>& on_plane,
                                       const Vector& curvature) const {
    // A track with another phi has its perigee on another plane. `path` is the distance to that
    // plane for each radian of phi.
    const double d0 = dot(offset_, axes_.u), bend = dot(curvature, axes_.u);
    const double path = over(-d0 * sine_, sine_ * sine_ + d0 * bend);
    Matrix<5, 5> jacobian;
    jacobian(0, 0) = jacobian(1, 1) = jacobian(4, 4) = 1;
    jacobian(1, 2) = dot(direction_, axes_.v) * path;
    jacobian(2, 2) = 1 + over(bend * path, sine_);
    jacobian(3, 2) = over(-dot(curvature, axes_.v) * path, sine_);
    jacobian(3, 3) = -sine_ * sine_;
    return transported(jacobian, on_plane);
  }

 private:
  Axes<double> axes_;
  Vector offset_, direction_;
  double sine_;  ///< of theta
};

}  // namespace knode::detail::tracking
