#pragma once

#include <knode/tracking/detector.hpp>

namespace knode {

/// The hits of n tracks, each with the same number of slots, in the order of its flight.
template <class Array>
struct Hits {
  /// [n, slots, 2], along u and v, or [n, slots] for u alone. NaN stands for none. With [n, slots,
  /// 3] they are points in space, and each layer is moved along its normal to pass through its hit.
  Array coordinates;
  /// [n, slots]: each slot's layer, or -1 if it is unused. By default slot k is on layer k.
  Array layers;
  /// Like the coordinates, in place of the layers' resolutions. Points in space have two each.
  Array errors;
};

struct TrackFitOptions {
  static constexpr Index max_slots = 1024;

  double mass = pion_mass;
  /// In GeV/c: it sets the scattering until q/p is known, and for tracks that do not measure it.
  double assumed_momentum = 1;
  Index max_iterations = 24;
  /// For a node: whether it has the results `states` and `covariances`.
  bool smoothed = false;
  StepOptions steps;
  /// If given, a hit that adds more than this to the chi-square is dropped.
  std::optional<double> outlier_cut;
};

/// Each track on the layer of its first used slot, before that layer's material. One that failed is
/// NaN. One with the status `no_momentum` is neutral, has the assumed momentum, and in its state
/// q/p = 0 with an infinite variance.
template <class Array>
struct FittedTracks {
  Tracks<Array> tracks;
  Array state;              ///< [n, 5]
  Array chi2, ndf, status;  ///< [n]
  Array residuals;          ///< like the errors: the hit minus the smoothed track
  /// [n, slots, 5] and [n, slots, 5, 5]: the smoothed track on every layer up to its last hit.
  Array states, covariances;
  Array outliers;  ///< [n, slots]: 1 for a hit that was dropped. A node has it with an outlier cut
};

/// Fits particles of unit charge to their hits, in a detector from `detector_table`. Any result but
/// the status may be null.
void fit_tracks(const Context& context, const Field& field, const ConstArrayRef& detector,
                const Hits<ConstArrayRef>& hits, const TrackFitOptions& options,
                const FittedTracks<ArrayRef>& results);

FittedTracks<Value> fit_tracks(const Field& field, const Value& detector, const Hits<Value>& hits,
                               const TrackFitOptions& options = {});

namespace detail::tracking {

/// Those of a job's node.
TrackFitOptions track_fit_options(const Setting& node);

}  // namespace detail::tracking
}  // namespace knode
