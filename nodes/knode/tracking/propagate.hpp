#pragma once

#include <knode/tracking/detector.hpp>

#include <optional>

namespace knode {

/// Which way tracks go to a plane or a cylinder. `nearest` is backwards for those that point away
/// from it, except that tracks inside a cylinder go forwards.
enum class Direction { nearest, forward, backward };

/// Where tracks go. Give one of `to`, `length`, `to_radius` and `to_line`.
struct PropagateOptions {
  std::optional<Plane> to;
  std::optional<double> length;  ///< of the path; negative for backwards
  Direction direction = Direction::nearest;
  StepOptions steps;
  std::optional<double> to_radius;  ///< a cylinder about the z axis
  std::optional<Line> to_line;      ///< the closest approach to it, ahead or behind
  double mass = pion_mass;          ///< for the material of a detector
};

/// As ArrayRefs or as Values. A track that does not arrive is where it was given up, and an invalid
/// one is NaN.
template <class Array>
struct Propagated {
  Array position, momentum;  ///< [n, 3]
  Array path_length;         ///< [n]; negative for backwards
  Array status;              ///< [n], of TrackStatus
  /// [n, 5, 5], if the tracks have one: on the plane's axes, after a length on their own, and
  /// otherwise on `axes`.
  Array covariance;
  /// [n, 2, 3]. A node has them at a cylinder or a line, if the tracks have a covariance.
  Array axes;
  /// At a line: [n, 5] of (d0, z0, phi, theta, q/p), and [n, 5, 5] if the tracks have a covariance.
  Array perigee, perigee_covariance;
};

/// Moves tracks through a field, in vacuum. Any result but the position may be null.
void propagate(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
               const PropagateOptions& options, const Propagated<ArrayRef>& results);

Propagated<Value> propagate(const Field& field, const Tracks<Value>& tracks,
                            const PropagateOptions& options);

/// The same through the layers of a detector, which may be null. Each layer on the way takes the
/// mean energy loss, or backwards gives it back, and adds its scattering to the covariance.
void propagate(const Context& context, const Field& field, const ConstArrayRef& detector,
               const Tracks<ConstArrayRef>& tracks, const PropagateOptions& options,
               const Propagated<ArrayRef>& results);

Propagated<Value> propagate(const Field& field, const Value& detector, const Tracks<Value>& tracks,
                            const PropagateOptions& options);

/// The field at points [n, 3], as the tracks see it.
void field_at(const Context& context, const Field& field, const ConstArrayRef& points,
              const ArrayRef& result);

Value field_at(const Field& field, const Value& points);

}  // namespace knode
