#pragma once

#include <knode/tracking/detector.hpp>

namespace knode {

/// The hits of n tracks. Every track has the same number of slots, in the order of its flight, and
/// each slot holds one hit or none.
template <class Array>
struct Hits {
  /// [n, slots, 2] for the coordinates u and v, or [n, slots] for u alone. NaN stands for no hit.
  /// With the shape [n, slots, 3], the hits are points in space, and each layer is moved along its
  /// normal until it passes through its hit.
  Array coordinates;
  /// [n, slots]: each slot's layer, or -1 if it is unused. By default slot k is on layer k.
  Array layers;
  /// Optional errors that replace the layers' resolutions. They have the shape of the coordinates,
  /// except that a point in space has two errors.
  Array errors;
};

struct TrackFitOptions {
  static constexpr Index max_slots = 1024;

  double mass = pion_mass;
  /// The momentum, in GeV/c, from which the scattering is computed until q/p is known. It is also
  /// the momentum of a track whose hits do not measure q/p.
  double assumed_momentum = 1;
  Index max_iterations = 24;
  /// True if the node is to have the results `states` and `covariances`. The kernel ignores it.
  bool smoothed = false;
  StepOptions steps;
  /// If given, a hit that adds more than this to the chi-square is dropped.
  std::optional<double> outlier_cut;
};

/// The results of the track fit. Each track is given on the layer of its first used slot, in front
/// of that layer's material. A track that has failed is NaN. A track with the status `no_momentum`
/// is neutral and has the assumed momentum, and its state has q/p = 0 with an infinite variance.
template <class Array>
struct FittedTracks {
  Tracks<Array> tracks;
  Array state;              ///< [n, 5]: u, v, the two slopes and q/p
  Array chi2, ndf, status;  ///< [n]
  Array residuals;          ///< shaped like the errors: the hit minus the smoothed track
  /// [n, slots, 5] and [n, slots, 5, 5]: the smoothed track on every layer up to its last hit.
  Array states, covariances;
  /// [n, slots]: 1 for a hit that was dropped. A node has this result only with an outlier cut.
  Array outliers;
};

/// Fits particles of unit charge to their hits, in a detector from `detector_table`. Any result but
/// the status may be null, and is then skipped.
void fit_tracks(const Context& context, const Field& field, const ConstArrayRef& detector,
                const Hits<ConstArrayRef>& hits, const TrackFitOptions& options,
                const FittedTracks<ArrayRef>& results);

/// Adds the same fit to the detector's graph, as a node without derivatives.
FittedTracks<Value> fit_tracks(const Field& field, const Value& detector, const Hits<Value>& hits,
                               const TrackFitOptions& options = {});

namespace detail::tracking {

/// Reads the options from the settings of a job's `fit_tracks` node.
TrackFitOptions track_fit_options(const Setting& node);

}  // namespace detail::tracking
}  // namespace knode
