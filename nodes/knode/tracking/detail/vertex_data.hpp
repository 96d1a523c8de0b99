#pragma once

// The inputs and the scratch memory of a vertex fit. Tracks and events are numbered through the
// whole batch.

#include <knode/tracking/detail/refit.hpp>
#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/detail/vertex_search.hpp>
#include <knode/tracking/detector.hpp>

namespace knode::detail::tracking {

enum class TrackUse : int { taken, left_out, invalid };

/// The indices from `first` up to, but not including, `end`.
struct Span {
  Index first, end;
};

struct VertexData {
  static constexpr Index track_size = 28, search_size = sizeof(VertexSearch) / sizeof(double);
  enum Fault { bad_offsets, bad_beam_spot, bad_mass };
  static constexpr const char* messages[] = {
      "elements {0} and {1} of 'offsets' are not two rows of the tracks, in order",
      "the beam spot of event {0} needs a finite centre, and a positive spread or covariance",
      "track {0} has no mass in 'masses', or one that is negative or not finite"};

  Index n, events;  ///< in one entry of the batch
  Index all_tracks, all_events;
  TrackArrays tracks;
  Source offsets, masses;
  Index mass_count;
  double cut;  ///< the outlier cut, or 0 for none
  FaultSink faults;
  double* numbers;  ///< the storage of the LocalTracks
  Index* event_of;  ///< each track's event, or -1 for none
  TrackUse* uses;
  VertexSearch* searches;

  KNODE_INLINE double offset(Index entry, Index event) const {
    return offsets ? offsets[entry][event] : static_cast<double>(event * n);
  }

  /// Returns the tracks of an event. The span is within the tracks even if the offsets are invalid.
  KNODE_INLINE Span tracks_of(Index event) const {
    const Row row = Row::of(event, events);
    const auto place = [&](Index k) {
      return row.entry * n + static_cast<Index>(least(most(offset(row.entry, k), 0.0), 1.0 * n));
    };
    return {place(row.index), place(row.index + 1)};
  }

  KNODE_INLINE bool has_valid_offsets(const Row& event) const {
    const double first = offset(event.entry, event.index),
                 end = offset(event.entry, event.index + 1);
    return first >= 0 && first <= end && end <= static_cast<double>(n) &&
           first == rounded_down(first) && end == rounded_down(end);
  }

  /// Returns the event of a track, or -1 if that event is not in the span `among`.
  KNODE_INLINE Index find_event(Index track, Span among) const {
    if (among.first >= among.end) return -1;
    while (among.end - among.first > 1) {
      const Index middle = (among.first + among.end) / 2;
      (tracks_of(middle).first <= track ? among.first : among.end) = middle;
    }
    const Span own = tracks_of(among.first);
    return own.first <= track && track < own.end ? among.first : -1;
  }

  /// Returns the mass of a track of this event, or NaN if the track has no valid mass.
  KNODE_INLINE double mass_of(Index track, Index event) const {
    if (!masses) return pion_mass;
    const Row row = Row::of(track, n);
    const Index k = mass_count == 1   ? 0
                    : mass_count == n ? row.index
                                      : track - tracks_of(event).first;
    const double mass = k < mass_count ? masses[row.entry][k] : not_a_number;
    return mass >= 0 && mass < infinity ? mass : not_a_number;
  }

  KNODE_INLINE LocalTrack load(Index i) const {
    LocalTrack track{};
    visit(i, track, [](double& own, double stored) { own = stored; });
    return track;
  }

  KNODE_INLINE void save(Index i, LocalTrack track) const {
    visit(i, track, [](double own, double& stored) { stored = own; });
  }

  /// Returns whether the track takes part in a vertex whose fit has succeeded.
  KNODE_INLINE bool is_fitted(Index i) const {
    return uses[i] == TrackUse::taken &&
           searches[event_of[i]].estimate().status == code(TrackStatus::ok);
  }

  /// Refits a track for which `is_fitted` holds, and sets its weight.
  KNODE_INLINE RefittedMomentum refit(Index i, double& weight) const {
    const LocalTrack track = load(i);
    const VertexConstraint constraint(track, searches[event_of[i]].estimate().position, true);
    weight = cut > 0 ? adaptive_weight(constraint.chi2, cut, 1) : 1;
    const double charge = tracks.charge(Row::of(i, n));
    return {track, constraint, weight, charge != 0 ? charge : 1};
  }

 private:
  // The numbers of a warp's tracks are interleaved.
  template <class Body>
  KNODE_INLINE void visit(Index i, LocalTrack& track, Body body) const {
    double* next = numbers + (i - i % Block::warp) * track_size + i % Block::warp;
    const auto number = [&](double& own) {
      body(own, *next);
      next += Block::warp;
    };
    const auto vector = [&](Vector& own) {
      number(own.x);
      number(own.y);
      number(own.z);
    };
    vector(track.position);
    vector(track.axes.u);
    vector(track.axes.v);
    each<2>([&](int k) { number(track.curvature[k]); });
    each_lower<5>([&](int j, int k) { number(track.covariance(j, k)); });
    number(track.momentum);
    number(track.path);
  }
};

}  // namespace knode::detail::tracking
