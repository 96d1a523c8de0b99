#pragma once

// Hits and tracks that come as the columns of a table.

#include <knode/tracking/fit_tracks.hpp>

namespace knode {

/// A table with a row for each hit, in any order. Only `track` and `coordinates` are required, and
/// also `layer` unless the hits are points in space.
struct HitTable {
  /// The numbers of each hit's track and event, which may be any integers. Different events may use
  /// the same track numbers.
  std::vector<Index> track, event;
  /// In cm: [hits, 3] for points in space, or else [hits, 2] or [hits] on the layers.
  HostArray coordinates = HostArray::zeros({0, 3});
  /// The index of each hit's layer. By default, a point in space is on the nearest layer.
  std::vector<Index> layer;
  /// A quantity that rises along each track. For a point in space, the default is its distance from
  /// the origin, with z divided by 3. For other hits, the default is the layer.
  std::vector<double> order;
  /// [hits, 2] or [hits]: errors that replace the layers' resolutions.
  std::optional<HostArray> errors;

  Index noise = -1;  ///< the track number of hits that belong to no track
  /// A point that is farther than this from its layer, in cm, is refused. With `skip_far_hits`, it
  /// is left out instead.
  double max_distance = 2;
  bool skip_far_hits = false;
};

/// The tracks of a HitTable, sorted by their event numbers and then by their track numbers.
struct GroupedHits {
  /// The members of the Hits that `fit_tracks` takes. A layer that measures nothing gets a slot if
  /// it lies between two points in space.
  HostArray coordinates, layers;
  std::optional<HostArray> errors;
  HostArray rows;                   ///< [n, slots]: the table's row for each slot, or -1
  std::vector<Index> track, event;  ///< the number of each track, and of each event
  HostArray offsets;                ///< [events + 1], as `fit_vertices` takes them
};

/// Groups the rows of a table into tracks, on the host. `detector` comes from `detector_table`.
GroupedHits group_hits(const HitTable& table, const HostArray& detector);

/// Tracks as separate columns. Each column has a number for every track, or one number for all.
struct TrackColumns {
  Value x, y, z, px, py, pz, charge;
  double length_unit = 1, momentum_unit = 1;  ///< the columns' units, in cm and in GeV/c
};

/// Joins the columns into positions and momenta of shape [n, 3], in cm and GeV/c.
Tracks<Value> tracks_from_columns(const TrackColumns& columns);

}  // namespace knode
