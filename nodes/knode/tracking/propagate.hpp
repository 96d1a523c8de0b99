#pragma once

#include <knode/tracking/tracks.hpp>

#include <optional>

namespace knode {

/// Which way tracks go to a plane. `nearest` is backwards for those that point away from it.
enum class Direction { nearest, forward, backward };

/// Where tracks go: to a plane, or else over a length of path, which is negative for backwards.
struct PropagateOptions {
  std::optional<Plane> to;
  std::optional<double> length;
  Direction direction = Direction::nearest;
  StepOptions steps;
};

/// As ArrayRefs or as Values. A track that does not arrive is where it was given up, and an invalid
/// one is NaN.
template <class Array>
struct Propagated {
  Array position, momentum;  ///< [n, 3]
  Array path_length;         ///< [n]; negative for backwards
  Array status;              ///< [n], of TrackStatus
  /// [n, 5, 5], if the tracks have one: on the plane's axes, or after a length on their own.
  Array covariance;
};

/// Moves tracks through a field, in vacuum. Any result but the position may be null.
void propagate(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
               const PropagateOptions& options, const Propagated<ArrayRef>& results);

Propagated<Value> propagate(const Field& field, const Tracks<Value>& tracks,
                            const PropagateOptions& options);

/// The field at points [n, 3], as the tracks see it.
void field_at(const Context& context, const Field& field, const ConstArrayRef& points,
              const ArrayRef& result);

Value field_at(const Field& field, const Value& points);

}  // namespace knode
