#pragma once

// Hits and tracks that come as the columns of a table.

#include <knode/tracking/fit_tracks.hpp>

namespace knode {

/// A row for each hit, in any order. Only `track` and `coordinates` are needed.
struct HitTable {
  std::vector<Index> track, event;  ///< any numbers. Each event has its own tracks
  /// In cm: [hits, 3] for points in space, or else [hits, 2] or [hits] on the layers.
  HostArray coordinates = HostArray::zeros({0, 3});
  /// Each hit's place in the detector. By default, a point in space has the layer that is nearest.
  std::vector<Index> layer;
  /// It rises along a track. By default it is a point's distance from the origin, in which z counts
  /// a third, or else the layer.
  std::vector<double> order;
  /// [hits, 2] or [hits], in place of the layers' resolutions.
  std::optional<HostArray> errors;

  Index noise = -1;  ///< the track number of hits that belong to no track
  /// A point that is farther than this from its layer is refused, or else left out. In cm.
  double max_distance = 2;
  bool skip_far_hits = false;
};

/// The tracks of a HitTable, by rising event and track numbers.
struct GroupedHits {
  /// As `fit_tracks` takes them. A layer that measures nothing gets a slot where it lies between
  /// two points in space.
  HostArray coordinates, layers;
  std::optional<HostArray> errors;
  HostArray rows;                   ///< [n, slots]: the table's row for each slot, or -1
  std::vector<Index> track, event;  ///< the number of each track, and of each event
  HostArray offsets;                ///< [events + 1], as `fit_vertices` takes them
};

/// `detector` is from `detector_table`.
GroupedHits group_hits(const HitTable& table, const HostArray& detector);

/// Each column has a number for every track, or one for all.
struct TrackColumns {
  Value x, y, z, px, py, pz, charge;
  double length_unit = 1, momentum_unit = 1;  ///< in cm and in GeV/c
};

Tracks<Value> tracks_from_columns(const TrackColumns& columns);

}  // namespace knode
