#pragma once

// Leads the fit of a vertex from one propagation of its tracks to the next, and through both minima
// of a pair of tracks.

#include <knode/tracking/detail/vertex_minimum.hpp>

namespace knode::detail::tracking {

/// What two of the tracks say about a minimum that was found.
struct MinimumReview {
  bool has_other_start = false;
  Vector other_start;
  bool is_downstream = false;  ///< it lies well beyond the places where both tracks were given
};

class VertexSearch {
 public:
  /// The chi-square by which a minimum must win if it is the less plausible one.
  static constexpr double handicap = 9;

  KNODE_INLINE bool is_open() const { return stage_ != Stage::closed; }
  /// The propagations since the last start.
  KNODE_INLINE int rounds() const { return rounds_; }
  /// While the search is open, its position is the next goal of the tracks.
  KNODE_INLINE const VertexEstimate& estimate() const { return estimate_; }
  /// The minimum that was not chosen. Its status is not `ok` if none was found.
  KNODE_INLINE const VertexEstimate& other() const { return other_; }

  /// Takes the result of a round. review() gives its MinimumReview. `start_was_given` favours the
  /// minimum that is found first.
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
    const double score = result.loss + (found.is_downstream ? handicap : 0);
    if (stage == Stage::first) {
      if (!found.has_other_start) return;
      other_ = result;
      other_score_ = score - (start_was_given ? handicap : 1e-6);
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

  // Whether they are within a tenth of the error of each other.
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
