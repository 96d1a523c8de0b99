#pragma once

// The two special properties of the vertex of two curved tracks. The tracks may be parallel there,
// as those of a photon conversion are, and they cross a second time.

#include <knode/tracking/detail/vertex_model.hpp>

namespace knode::detail::tracking {

/// The direction along two parallel tracks. Only their curvatures separate the tracks, so the
/// chi-square rises in this direction with the fourth power of the path. It has little or no second
/// derivative, and yet the vertex is determined.
struct FlatDirection {
  Vector direction;  ///< of the first track
  /// 1 / s^2, where s is the path after which the curvatures separate the tracks by their error.
  double least_information = 0;

  KNODE_INLINE static FlatDirection of(const LocalTrack& first, const LocalTrack& second) {
    const Vector parting = first.bend() - second.bend();
    const double size = length(parting) + 1e-100;
    const Vector aside = parting * over(1, size);
    const double error = root(first.variance(aside) + second.variance(aside));
    return {first.axes.normal(), size > 1e-12 ? over(size, 2 * error) : 0};
  }

  KNODE_INLINE double information(int i, int j) const {
    return least_information * direction[i] * direction[j];
  }

  KNODE_INLINE double chi2_of(const Vector& shift) const {
    return least_information * dot(shift, direction) * dot(shift, direction);
  }

  /// Returns the vector to subtract from a position in order to go a little downhill in this
  /// direction.
  KNODE_INLINE Vector downhill_step(const Vector& gradient) const {
    return direction * over(dot(gradient, direction) < 0 ? -0.3 : 0.3, root(least_information));
  }

  /// Reduces the error in this direction to at most the path s.
  KNODE_INLINE void limit(Symmetric<3>& covariance) const {
    const Vector column = covariance * direction;
    const double variance = dot(column, direction), excess = least_information * variance;
    if (!(excess > 1)) return;
    const double factor = over(excess - 1, excess * variance);
    each_lower<3>([&](int i, int j) { covariance(i, j) -= factor * column[i] * column[j]; });
  }
};

/// Seen along the field `b`, two tracks through one point are circles, which cross again. Returns
/// the vector to that second crossing, whose component along the field is the mean of the two
/// tracks'. The result is not finite if there is no second crossing.
KNODE_INLINE Vector to_second_crossing(const LocalTrack& first, const LocalTrack& second,
                                       const Vector& b) {
  struct Circle {
    Vector tangent, normal;
    double curvature, pitch;
  };
  const Vector axis = unit(b);
  const auto circle_of = [&](const LocalTrack& track) {
    const Vector direction = track.axes.normal(), aside = cross(axis, direction);
    const double inverse = over(1, length(aside));
    const Vector normal = aside * inverse;
    return Circle{cross(normal, axis), normal, dot(track.bend(), normal) * inverse * inverse,
                  dot(direction, axis) * inverse};
  };
  const Circle one = circle_of(first), two = circle_of(second);
  // The chord is at right angles to the line through the centres.
  const Vector along = two.tangent * one.curvature - one.tangent * two.curvature;
  const Vector chord = along * (2 * dot(one.normal, two.tangent) / dot(along, along));
  const auto rise = [&](const Circle& circle) {
    const double sine = least(0.5 * magnitude(circle.curvature) * length(chord), 1.0) + 1e-9;
    const double arc = length(chord) * over(Kokkos::asin(static_cast<float>(sine)), sine);
    return circle.pitch * (dot(circle.tangent, chord) < 0 ? -arc : arc);
  };
  return chord + axis * (0.5 * (rise(one) + rise(two)));
}

}  // namespace knode::detail::tracking
