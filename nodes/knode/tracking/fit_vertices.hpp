#pragma once

#include <knode/tracking/tracks.hpp>

namespace knode {

/// Which tracks belong together.
template <class Array>
struct Events {
  /// [events + 1]: event e has the tracks from offsets[e] to before offsets[e + 1]. By default all
  /// tracks are one event.
  Array offsets;
  /// [events, 3], or [3] for all: where to begin. By default, about where the tangents meet.
  Array start;
};

struct VertexFitOptions {
  /// If given, a track that adds this much to the chi-square has half its weight, and one that adds
  /// much more has none.
  std::optional<double> outlier_cut;
  /// How often the tracks may be propagated to a better vertex.
  Index max_iterations = 8;
  StepOptions steps;
};

/// A vertex that failed is NaN, and so are its tracks' momenta.
template <class Array>
struct FittedVertices {
  Array position;             ///< [events, 3]
  Array covariance;           ///< [events, 3, 3]
  Array chi2, ndf, status;    ///< [events]
  Array momentum;             ///< [n, 3]: at the vertex, and refitted to pass through it
  Array momentum_covariance;  ///< [n, 3, 3]
  /// [n]. A track has 0 if it is NaN, as a failed fit leaves it, or does not get to the vertex.
  Array weights;
};

/// The common vertex of each event's tracks, which need a covariance. There is no material between
/// them and the vertex. Any result but the status may be null. Bad offsets are a fault.
void fit_vertices(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
                  const Events<ConstArrayRef>& events, const VertexFitOptions& options,
                  const FittedVertices<ArrayRef>& results);

FittedVertices<Value> fit_vertices(const Field& field, const Tracks<Value>& tracks,
                                   const Events<Value>& events = {},
                                   const VertexFitOptions& options = {});

namespace detail::tracking {

/// Those of a job's node.
VertexFitOptions vertex_fit_options(const Setting& node);

}  // namespace detail::tracking
}  // namespace knode
