#pragma once

// The state machine that takes the fit of a vertex from one propagation of its tracks to the next,
// and through both minima of a pair of tracks.

#include <knode/tracking/detail/vertex_minimum.hpp>

namespace knode::detail::tracking {

/// The conclusions that two of the tracks allow about a minimum that was found.
struct MinimumReview {
  bool has_other_start = false;
  Vector other_start;
  /// The minimum lies well downstream of the given positions of both tracks.
  bool is_downstream = false;
};

class VertexSearch {
 public:
  /// The less plausible minimum is chosen only if its chi-square is lower by this much.
  static constexpr double penalty = 9;

  KNODE_INLINE bool is_open() const { return stage_ != Stage::closed; }
  /// Returns the number of propagations since the last start.
  KNODE_INLINE int rounds() const { return rounds_; }
  /// Returns the current vertex. While the search is open, that is the next goal of the tracks.
  KNODE_INLINE const VertexEstimate& estimate() const { return estimate_; }
  /// Returns the minimum that was not chosen. Its status is not `ok` if no other was found.
  KNODE_INLINE const VertexEstimate& other() const { return other_; }

  /// Takes the result of a round. review() must return that result's MinimumReview.
  /// `start_was_given` favours the minimum that is found first.
  template <class Review>
  KNODE_INLINE void advance(const VertexEstimate& result, int most_rounds, bool start_was_given,
                            Review review) {
    estimate_ = result;
    if (++rounds_ < most_rounds && result.status == code(TrackStatus::not_converged)) return;
    const bool good = result.status == code(TrackStatus::ok);
    const Stage stage = stage_;
    stage_ = Stage::closed;
    if (stage == Stage::returning || (stage == Stage::first && !good)) return;

    const MinimumReview found = good ? review() : MinimumReview();
    const double score = result.loss + (found.is_downstream ? penalty : 0);
    if (stage == Stage::first) {
      if (!found.has_other_start) return;
      other_ = result;
      other_score_ = score - (start_was_given ? penalty : 1e-6);
      return restart(Stage::second, found.other_start);
    }
    const VertexEstimate first = other_;
    const bool competes = good && result.tracks == first.tracks;
    if (competes && is_same(result, first)) {
      other_.status = code(TrackStatus::missed);
    } else if (!competes || score >= other_score_) {
      other_ = competes ? result : VertexEstimate{code(TrackStatus::missed)};
      restart(Stage::returning, first.position);
    }
  }

 private:
  enum class Stage : int { first, second, returning, closed };

  KNODE_INLINE void restart(Stage stage, const Vector& start) {
    stage_ = stage;
    rounds_ = 0;
    estimate_ = {code(TrackStatus::not_converged), start};
  }

  // Returns whether two vertices are within a tenth of their error of each other.
  KNODE_INLINE static bool is_same(const VertexEstimate& a, const VertexEstimate& b) {
    const Vector gap = a.position - b.position;
    const double variance = a.covariance(0, 0) + a.covariance(1, 1) + a.covariance(2, 2);
    return dot(gap, gap) < 0.01 * variance && a.loss < b.loss + 0.01;
  }

  VertexEstimate estimate_{code(TrackStatus::not_converged)}, other_{code(TrackStatus::missed)};
  double other_score_ = 0;
  Stage stage_ = Stage::first;
  int rounds_ = 0;
};

}  // namespace knode::detail::tracking
