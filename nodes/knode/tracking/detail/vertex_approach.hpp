#pragma once

// The first half of each round of a vertex fit, which takes every track to its event's vertex.

#include <knode/tracking/detail/extrapolator.hpp>
#include <knode/tracking/detail/vertex_data.hpp>

namespace knode::detail::tracking {

struct VertexApproach {
  Stepping stepping;
  VertexData data;
  DetectorTable detector;
  InputRows start, beam_spot;

  /// Returns whether this round has no estimate of the vertex yet. The tracks then stay where they
  /// are, and count as straight lines.
  KNODE_INLINE bool is_rough(bool is_first) const { return is_first && !start && !beam_spot; }

  KNODE_INLINE bool is_open(Index event, bool is_first) const {
    return is_first || data.searches[event].is_open();
  }

  /// Returns the point to which this round takes the tracks of an event.
  KNODE_INLINE Vector trial(Index event, bool is_first) const {
    if (!is_first) return data.searches[event].estimate().position;
    if (is_rough(is_first)) {
      const Span tracks = data.tracks_of(event);
      const Index first = next_taken(tracks.first, tracks.end);
      return first < tracks.end ? data.load(first).position : Vector();
    }
    return load3((start ? start : beam_spot)[Row::of(event, data.events)]);
  }

  /// Returns the first track from i on that has reached the vertex, or `end` if there is none.
  KNODE_INLINE Index next_taken(Index i, Index end) const {
    KNODE_NO_UNROLL
    while (i < end && data.uses[i] != TrackUse::taken) ++i;
    return i;
  }

  /// Propagates a Pack of tracks to their vertices, and saves them as LocalTracks.
  KNODE_INLINE void approach(const PackRows& rows, const Span& events, bool is_first) const {
    const bool rough = is_rough(is_first);
    Extrapolator<Pack> extrapolator;
    PointGoal<Pack> goal;
    for (int l = 0; l < rows.count() && l < lanes_of<Pack>; ++l) {
      const Index i = rows.first + l;
      if (is_first) data.event_of[i] = data.find_event(i, events);
      const Index event = data.event_of[i];
      if (event >= 0 && !is_open(event, is_first)) continue;
      data.uses[i] = TrackUse::left_out;
      if (event < 0) continue;
      const double mass = data.mass_of(i, event);
      if (Kokkos::isnan(mass))
        record(data.faults, rows[l].entry, rows[l].index, VertexData::bad_mass);
      const Vector own = data.tracks[rows[l]].position,
                   point = rough ? own : trial(event, is_first);
      if (Kokkos::isnan(own.x)) continue;
      if (size(point) < infinity) extrapolator.load(l, data.tracks, rows[l], most(mass, 1e-4));
      if (lane(extrapolator.track.status, l) != 0) data.uses[i] = TrackUse::invalid;
      set_lane3(goal.point, l, point);
    }
    const Track<Pack>& track = extrapolator.track;
    if (!any(track.status == 0)) return;
    extrapolator.run(
        stepping, goal, detector.for_lanes<Pack>([&](int l) { return rows[l].entry; }),
        [&] { return axes_across(unit(track.direction)); }, rough);
    Vector3<Pack> aside;
    if (rough)
      aside =
          cross(track.direction, stepping.field.sample<false, SingleOf<Pack>>(track.position).b);
    KNODE_LANE_BY_LANE
    for (int l = 0; l < lanes_of<Pack>; ++l) {
      if (lane(track.status, l) != 0) continue;
      const Axes<double> axes{lane3(extrapolator.axes.u, l), lane3(extrapolator.axes.v, l)};
      const Vector curvature = lane3(track.curvature, l);
      LocalTrack local{lane3(track.position, l),
                       axes,
                       {dot(curvature, axes.u), dot(curvature, axes.v)},
                       lane_matrix(extrapolator.covariance, l),
                       lane(extrapolator.momentum, l),
                       lane(track.path, l)};
      if (rough && lane(extrapolator.charge, l) != 0) local.inflate_errors(lane3(aside, l));
      data.save(rows.first + l, local);
      data.uses[rows.first + l] = TrackUse::taken;
    }
  }
};

}  // namespace knode::detail::tracking
