#pragma once

// The goals to which the stepper takes tracks. A goal has two functions. `expand` returns a
// quantity that rises through 0 where a track should stop. `aim` is called first, and makes that
// quantity negative. It returns -1 for the tracks that must go backwards, and 1 for the others.

#include <knode/tracking/detail/boundary.hpp>
#include <knode/tracking/tracks.hpp>

namespace knode::detail::tracking {

KNODE_INLINE constexpr double code(TrackStatus status) { return static_cast<int>(status); }

template <class Real>
struct Track {
  Vector3<Real> position, direction;
  Real bending{};    ///< the curvature in a field of one tesla
  Real tolerance{};  ///< if not 0, it replaces the kernel's tolerance
  // These are the results of `follow`.
  Vector3<Real> curvature;
  Real path{}, status{};
  /// The track has missed when this reaches 1. It grows while the track moves away from its goal.
  Real detour{};

  /// Moves the track along a path that is so short that the curvature stays constant.
  KNODE_INLINE void advance(Real step) {
    position += (direction + curvature * (0.5 * step)) * step;
    direction += curvature * step;
    path += step;
  }
};

template <class Real>
KNODE_INLINE Real minus_one_where(const MaskOf<Real>& mask) {
  return mask ? splat<Real>(-1) : splat<Real>(1);
}

/// The surface of the points with normal . r + bulge (x^2 + y^2) = level. It is a plane, or a
/// cylinder about the z axis.
template <class Real>
struct Quadric {
  Vector3<Real> normal;
  Real level, bulge{};

  KNODE_INLINE static Quadric cylinder(Real radius) {
    return {{}, 0.5 * radius, over(splat<Real>(0.5), radius)};
  }

  /// Near the surface, the value of the result is the signed distance from the surface.
  KNODE_INLINE Expansion<Real> expand(const Vector3<Real>& r, const Vector3<Real>& direction,
                                      const Vector3<Real>& curvature) const {
    const auto radial = [](const Vector3<Real>& a, const Vector3<Real>& b) {
      return a.x * b.x + a.y * b.y;
    };
    return {
        dot(normal, r) + bulge * radial(r, r) - level,
        dot(normal, direction) + 2 * bulge * radial(r, direction),
        dot(normal, curvature) + 2 * bulge * (radial(direction, direction) + radial(r, curvature))};
  }
};

/// The goal of the closest approach to a point.
template <class Real>
struct PointGoal {
  static constexpr bool has_stops = false;

  Vector3<Real> point;

  KNODE_INLINE Expansion<Real> expand(const Track<Real>& track) const {
    const Vector3<Real> offset = track.position - point;
    return {dot(offset, track.direction), 1 + dot(offset, track.curvature), Real()};
  }

  KNODE_INLINE Real aim(const Track<Real>& track) const {
    return minus_one_where<Real>(expand(track).value > 0);
  }
};

/// A goal that all tracks share.
struct Destination {
  enum class Kind { plane, cylinder, line, length };

  Kind kind;
  Quadric<double> surface;  ///< of a plane or a cylinder
  Vector point, axis;       ///< of a line
  double length;
  double sense = 0;  ///< 1 or -1 if all tracks go forwards or backwards, and else 0
};

template <class Real>
class DestinationGoal {
 public:
  static constexpr bool has_stops = false;

  KNODE_INLINE explicit DestinationGoal(const Destination& to) : to_(to) {}

  KNODE_INLINE Expansion<Real> expand(const Track<Real>& track) const {
    if (to_.kind == Kind::length)
      return {magnitude(track.path) - magnitude(to_.length), splat<Real>(1), Real()};
    if (to_.kind == Kind::line) {
      const Vector3<Real> axis = splat<Real>(to_.axis);
      const auto across = [&](const Vector3<Real>& a) { return a - axis * dot(axis, a); };
      const Vector3<Real> offset = across(track.position - splat<Real>(to_.point)),
                          direction = across(track.direction);
      return {dot(offset, direction), dot(direction, direction) + dot(offset, track.curvature),
              3 * dot(direction, track.curvature)};
    }
    const Quadric<Real> surface{splat<Real>(to_.surface.normal), splat<Real>(to_.surface.level),
                                splat<Real>(to_.surface.bulge)};
    const auto [value, rate, acceleration] =
        surface.expand(track.position, track.direction, track.curvature);
    return {value * side_, rate * side_, acceleration * side_};
  }

  KNODE_INLINE Real aim(const Track<Real>& track) {
    if (to_.kind == Kind::length) return splat<Real>(to_.length < 0 ? -1 : 1);
    const Real value = expand(track).value;
    if (to_.kind == Kind::line) return minus_one_where<Real>(value > 0);
    side_ = minus_one_where<Real>(value > 0);
    if (to_.sense != 0) return splat<Real>(to_.sense);
    // From within a cylinder, every direction leads to it.
    const auto within = all_if<Real>(to_.kind == Kind::cylinder) && value < -1e-9;
    return minus_one_where<Real>(expand(track).rate < 0 && !within);
  }

 private:
  using Kind = Destination::Kind;

  const Destination& to_;
  Real side_ = splat<Real>(1);
};

/// The stepper's last step finds a curved goal only to second order. This moves the track the rest
/// of the way.
template <class Real>
KNODE_INLINE void refine_arrival(Track<Real>& track, const Expansion<Real>& goal,
                                 const MaskOf<Real>& lanes) {
  constexpr double longest = 1e-2;
  const Real path = over(-goal.value, goal.rate);
  track.advance(lanes && magnitude(path) < longest ? path : Real());
}

}  // namespace knode::detail::tracking
