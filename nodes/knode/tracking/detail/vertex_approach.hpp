#pragma once

// The first half of each round of a vertex fit, which takes every track to its event's vertex.

#include <knode/tracking/detail/flight.hpp>
#include <knode/tracking/detail/vertex_data.hpp>

namespace knode::detail::tracking {

struct VertexApproach {
  Stepping stepping;
  VertexData data;
  DetectorTable detector;
  InputRows start, beam_spot;

  /// Whether this round has no vertex yet, so that it takes the tracks as lines where they are.
  KNODE_INLINE bool is_rough(bool is_first) const { return is_first && !start && !beam_spot; }

  KNODE_INLINE bool is_open(Index event, bool is_first) const {
    return is_first || data.searches[event].is_open();
  }

  /// The point to which this round takes the tracks of an event.
  KNODE_INLINE Vector trial(Index event, bool is_first) const {
    if (!is_first) return data.searches[event].estimate().position;
    if (is_rough(is_first)) {
      const Span tracks = data.tracks_of(event);
      const Index first = next_taken(tracks.first, tracks.end);
      return first < tracks.end ? data.load(first).position : Vector();
    }
    return load3((start ? start : beam_spot)[Row::of(event, data.events)]);
  }

  /// The first track from this one on that has come to the vertex, or the end.
  KNODE_INLINE Index next_taken(Index i, Index end) const {
    KNODE_NO_UNROLL
    while (i < end && data.uses[i] != Use::taken) ++i;
    return i;
  }

  /// Takes a Pack of tracks to their vertices, as LocalTracks.
  KNODE_INLINE void approach(const PackRows& rows, const Span& events, bool is_first) const {
    const bool rough = is_rough(is_first);
    Flight<Pack> flight;
    PointGoal<Pack> goal;
    for (int l = 0; l < rows.count() && l < lanes_of<Pack>; ++l) {
      const Index i = rows.first + l;
      if (is_first) data.event_of[i] = data.find_event(i, events);
      const Index event = data.event_of[i];
      if (event >= 0 && !is_open(event, is_first)) continue;
      data.uses[i] = Use::left_out;
      if (event < 0) continue;
      const double mass = data.mass_of(i, event);
      if (Kokkos::isnan(mass))
        record(data.faults, rows[l].entry, rows[l].index, VertexData::bad_mass);
      const Vector own = data.tracks[rows[l]].position,
                   point = rough ? own : trial(event, is_first);
      if (Kokkos::isnan(own.x)) continue;
      if (size(point) < infinity) flight.load(l, data.tracks, rows[l], most(mass, 1e-4));
      if (lane(flight.track.status, l) != 0) data.uses[i] = Use::invalid;
      set_lane3(goal.point, l, point);
    }
    const Track<Pack>& track = flight.track;
    if (!any(track.status == 0)) return;
    flight.go(
        stepping, goal, detector.for_lanes<Pack>([&](int l) { return rows[l].entry; }),
        [&] { return axes_across(unit(track.direction)); }, rough);
    Vector3<Pack> aside;
    if (rough)
      aside =
          cross(track.direction, stepping.field.sample<false, SingleOf<Pack>>(track.position).b);
    KNODE_LANE_BY_LANE
    for (int l = 0; l < lanes_of<Pack>; ++l) {
      if (lane(track.status, l) != 0) continue;
      const Axes<double> axes{lane3(flight.axes.u, l), lane3(flight.axes.v, l)};
      const Vector curvature = lane3(track.curvature, l);
      LocalTrack local{lane3(track.position, l),
                       axes,
                       {dot(curvature, axes.u), dot(curvature, axes.v)},
                       lane_matrix(flight.covariance, l),
                       lane(flight.momentum, l),
                       lane(track.path, l)};
      if (rough && lane(flight.charge, l) != 0) local.distrust(lane3(aside, l));
      data.save(rows.first + l, local);
      data.uses[rows.first + l] = Use::taken;
    }
  }
};

}  // namespace knode::detail::tracking
