#pragma once

#include <knode/tracking/tracks.hpp>

namespace knode {

/// Which tracks belong together, and what else is known about them. Any member may be left out.
template <class Array>
struct Events {
  /// [events + 1]: event e has the tracks from offsets[e] to before offsets[e + 1]. By default all
  /// tracks are one event.
  Array offsets;
  /// [events, 3], or [3] for all: where to begin. By default, at the beam spot, or else about where
  /// the tangents meet.
  Array start;
  /// [3] or [events, 3]: the centre of a Gaussian constraint on the vertex. It needs one of the
  /// next two.
  Array beam_spot;
  /// Likewise its sigmas along x, y and z, which may be infinite; or its covariance, [3, 3] or
  /// [events, 3, 3].
  Array beam_spread, beam_covariance;
  /// In GeV: one for all tracks, [n], or else one for each place in an event. By default the
  /// pion's.
  Array masses;
  /// From `detector_table`: the material between the tracks and their vertex.
  Array detector;
};

struct VertexFitOptions {
  /// If given, a track that adds this much to the chi-square has half its weight, and one that adds
  /// much more has none.
  std::optional<double> outlier_cut;
  /// How often the tracks may be propagated to a better vertex, from each start.
  Index max_iterations = 16;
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
  /// [events, 3] and [events]: the other minimum, where two tracks cross twice. NaN if none was
  /// found.
  Array second_position, second_chi2;
  /// [events], [events] and [events, 3]: of the tracks that have at least half their weight. A node
  /// has them if it is given masses.
  Array mass, mass_error, total_momentum;
};

/// The common vertex of each event's tracks, which need a covariance. Any result but the status may
/// be null. Bad offsets, beam spots and masses are faults.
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
