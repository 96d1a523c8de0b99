#pragma once

#include <knode/tracking/tracks.hpp>

namespace knode {

/// Says which tracks belong together, and what else is known about them. Any member may be left
/// out.
template <class Array>
struct Events {
  /// [events + 1]: event e has the tracks from offsets[e] to before offsets[e + 1]. By default all
  /// tracks are one event.
  Array offsets;
  /// [events, 3], or [3] for all events: the point at which the fit starts. The default is the beam
  /// spot if there is one, and otherwise about the point where the tracks' tangents meet.
  Array start;
  /// [3] or [events, 3]: the centre of a Gaussian constraint on the vertex. It needs either
  /// `beam_spread` or `beam_covariance`.
  Array beam_spot;
  /// The size of that constraint. `beam_spread` is [3] or [events, 3], and has the standard
  /// deviations along x, y and z, which may be infinite. `beam_covariance` is [3, 3] or
  /// [events, 3, 3].
  Array beam_spread, beam_covariance;
  /// The particles' masses in GeV: one for all tracks, one for each of the n tracks, or else one
  /// for each place in an event. The default is the pion's mass.
  Array masses;
  /// A table from `detector_table`, with the material between the tracks and their vertex.
  Array detector;
};

struct VertexFitOptions {
  /// If given, a track that adds this much to the chi-square has the weight 0.5, and a track that
  /// adds much more has the weight 0.
  std::optional<double> outlier_cut;
  /// The largest number of times that the tracks are propagated to a better vertex, from each
  /// start.
  Index max_iterations = 16;
  StepOptions steps;
};

/// The results of the vertex fit. A vertex that has failed is NaN, and so are its tracks' momenta.
template <class Array>
struct FittedVertices {
  Array position;             ///< [events, 3]
  Array covariance;           ///< [events, 3, 3]
  Array chi2, ndf, status;    ///< [events]
  Array momentum;             ///< [n, 3]: at the vertex, and refitted to pass through it
  Array momentum_covariance;  ///< [n, 3, 3]
  /// [n]: each track's weight. It is 0 for a track that does not reach the vertex, and for a track
  /// that is NaN because its own fit has failed.
  Array weights;
  /// [events, 3] and [events]: the other minimum of the chi-square, where two tracks cross twice.
  /// Both are NaN if no other minimum was found.
  Array second_position, second_chi2;
  /// [events], [events] and [events, 3]: the invariant mass, its error and the total momentum of
  /// the tracks whose weight is at least 0.5. A node has these results only if it is given masses.
  Array mass, mass_error, total_momentum;
};

/// Fits the common vertex of each event's tracks, which must have a covariance. Any result but the
/// status may be null, and is then skipped. Invalid offsets, beam spots and masses are faults.
void fit_vertices(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
                  const Events<ConstArrayRef>& events, const VertexFitOptions& options,
                  const FittedVertices<ArrayRef>& results);

/// Adds the same fit to the tracks' graph, as a node without derivatives.
FittedVertices<Value> fit_vertices(const Field& field, const Tracks<Value>& tracks,
                                   const Events<Value>& events = {},
                                   const VertexFitOptions& options = {});

namespace detail::tracking {

/// Reads the options from the settings of a job's `fit_vertices` node.
VertexFitOptions vertex_fit_options(const Setting& node);

}  // namespace detail::tracking
}  // namespace knode
