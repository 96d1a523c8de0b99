#pragma once

#include <knode/tracking/detector.hpp>

#include <optional>

namespace knode {

/// Which way tracks go to a plane or a cylinder. With `nearest`, a track that points away from the
/// surface goes backwards, except that a track inside a cylinder always goes forwards.
enum class Direction { nearest, forward, backward };

/// Says where the tracks go. Give exactly one of `to`, `length`, `to_radius` and `to_line`.
struct PropagateOptions {
  std::optional<Plane> to;
  std::optional<double> length;  ///< the length of the path; negative for backwards
  Direction direction = Direction::nearest;
  StepOptions steps;
  std::optional<double> to_radius;  ///< a cylinder about the z axis
  std::optional<Line> to_line;      ///< the closest approach to a line, ahead or behind
  double mass = pion_mass;          ///< in GeV; it matters only in material
};

/// The results of a propagation, as ArrayRefs or as Values. A track that does not arrive stays
/// where it was given up, and an invalid track is NaN.
template <class Array>
struct Propagated {
  Array position, momentum;  ///< [n, 3]
  Array path_length;         ///< [n]; negative for backwards
  Array status;              ///< [n], of TrackStatus
  /// [n, 5, 5], if the tracks have a covariance. At a plane it refers to that plane's axes, after a
  /// `length` to the tracks' own axes, and otherwise to `axes`.
  Array covariance;
  /// [n, 2, 3]: the axes of the covariance. A node has this result only if the goal is a cylinder
  /// or a line, and the tracks have a covariance.
  Array axes;
  /// Only at a line. `perigee` is [n, 5], with (d0, z0, phi, theta, q/p). Its covariance is
  /// [n, 5, 5], and needs tracks that have a covariance.
  Array perigee, perigee_covariance;
};

/// Moves tracks through a field, in vacuum. Any result but the position may be null, and is then
/// skipped.
void propagate(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
               const PropagateOptions& options, const Propagated<ArrayRef>& results);

/// Adds the propagation in vacuum to the tracks' graph, as a node without derivatives.
Propagated<Value> propagate(const Field& field, const Tracks<Value>& tracks,
                            const PropagateOptions& options);

/// Moves tracks through a field and through the layers of a detector, which may be null. In each
/// layer that it crosses, a track loses the mean energy, or regains it if the track goes backwards.
/// The layer's scattering is added to the covariance.
void propagate(const Context& context, const Field& field, const ConstArrayRef& detector,
               const Tracks<ConstArrayRef>& tracks, const PropagateOptions& options,
               const Propagated<ArrayRef>& results);

/// Adds the propagation through a detector, which may be empty, to the tracks' graph.
Propagated<Value> propagate(const Field& field, const Value& detector, const Tracks<Value>& tracks,
                            const PropagateOptions& options);

/// Computes the field at points of shape [n, 3], exactly as tracks see it.
void field_at(const Context& context, const Field& field, const ConstArrayRef& points,
              const ArrayRef& result);

/// Adds the same to the points' graph, as a node without derivatives.
Value field_at(const Field& field, const Value& points);

}  // namespace knode
