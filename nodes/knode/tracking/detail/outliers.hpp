#pragma once

// The outlier cut of the track fit. It judges a hit by what the hit adds to the chi-square of all
// the others, and changes one hit at a time.

#include <knode/tracking/detail/information.hpp>

namespace knode::detail::tracking {

/// Returns what a hit adds to the chi-square. For a hit that has been dropped, it returns what the
/// hit would add. `covariance` is that of the track.
template <class Real>
KNODE_INLINE Real chi2_of_hit(const Measurement<Real>& hit, const Symmetric<5, Real>& covariance,
                              const MaskOf<Real>& dropped) {
  // The covariance has single precision. Where the other hits say almost nothing about a hit, this
  // term keeps the rounding from looking like an outlier.
  constexpr double rounding = 1e-5;
  const Symmetric<2, Real> track =
      transformed<2>([&](int i, int k) { return hit.row(i, k); },
                     Symmetric<2, Real>{{covariance(0, 0), covariance(1, 0), covariance(1, 1)}});
  const Real sign = minus_one_where<Real>(!dropped);
  const Real first = 1 + rounding + sign * track(0, 0), second = 1 + rounding + sign * track(1, 1),
             mixed = sign * track(1, 0), a = hit.pull(0), b = hit.pull(1);
  return over(a * a * second - 2 * a * b * mixed + b * b * first, first * second - mixed * mixed);
}

/// Chooses the hits that a fit uses.
///
/// Two bad hits side by side can look like a kink. The hit with the worst chi-square is then a good
/// one, and so is the next. If many hits have been dropped, the choice therefore begins again, with
/// each hit in turn dropped first. The best of these tries is the one with the lowest score, which
/// is its chi-square plus the cut for each dropped hit.
template <class Real>
class OutlierCut {
 public:
  using Mask = MaskOf<Real>;

  KNODE_INLINE OutlierCut(const Trajectory<Real>& trajectory,
                          const TrajectorySummary<Real>& summary, double cut)
      : trajectory_(trajectory),
        summary_(summary),
        cut_(cut),
        measurements_(summary.measurements) {}

  KNODE_INLINE Real measurements() const { return measurements_; }

  /// Returns whether the last `apply` found a bad hit, although other hits had been dropped
  /// already.
  KNODE_INLINE Mask has_failed() const { return has_failed_; }

  /// Takes the chi-square and the covariance of a fit, and drops or restores a hit if needed.
  /// Returns the lanes whose hits have changed.
  KNODE_INLINE Mask apply(Real chi2, const Symmetric<5, Real>& covariance, const Mask& lanes) {
    // With more hits, no two have the leverage to hide each other.
    constexpr double most_hits_for_tries = 24;
    const int points = largest_of(summary_.size);
    const Survey found = survey(points, covariance, lanes);
    const Mask is_exploring = first_ >= 0 && !is_last_;
    // A try ends as soon as it cannot win.
    const Mask drops = found.worst.point >= 0 && 2 * (dropped_ + 1) <= summary_.hits &&
                       (!is_exploring || cut_ * (dropped_ + 1) < best_score_);
    const Mask restores = !drops && found.best.point >= 0;
    has_failed_ = dropped_ >= 1 && found.has_bad_hit;
    const Mask is_suspect = (dropped_ >= 3 || has_failed_) && summary_.hits <= most_hits_for_tries;
    const Mask retries = lanes && !drops && !restores && !is_last_ && (is_exploring || is_suspect);

    const Real score = chi2 + cut_ * dropped_;
    const Mask wins = retries && score < best_score_;
    best_score_ = wins ? score : best_score_;
    best_first_ = wins ? first_ : best_first_;
    is_last_ = is_last_ || (retries && found.next.point < 0);
    first_ = !retries ? first_ : is_last_ ? best_first_ : found.next.point;

    const Real changed = retries ? first_ : drops ? found.worst.point : found.best.point;
    Real lost{};
    trajectory_.team.sync();
    KNODE_NO_UNROLL
    for (int k = 0; k < points; ++k) {
      const TrajectoryPoint<Real> point = trajectory_[k];
      lost = changed == k ? convert<Real>(point.measurements()) : lost;
      if (!trajectory_.owns(k)) continue;
      const Real before = retries ? Real() : convert<Real>(point.changes());
      point.changes() = convert<SingleOf<Real>>(changed == k ? before + 1 : before);
    }
    trajectory_.team.sync();
    const Real sign = changed < 0 ? Real() : minus_one_where<Real>(restores);
    measurements_ = (retries ? summary_.measurements : measurements_) - sign * lost;
    dropped_ = (retries ? Real() : dropped_) + sign;
    return drops || restores || retries;
  }

 private:
  struct Candidate {
    Real chi2, point = splat<Real>(-1);

    KNODE_INLINE void take(const Mask& lanes, Real its_chi2, int k) {
      chi2 = lanes ? its_chi2 : chi2;
      point = lanes ? splat<Real>(k) : point;
    }
  };

  struct Survey {
    Candidate worst;  ///< the worst hit in use, if it is beyond the cut and can be spared
    Candidate best;   ///< the best hit that was dropped once, if it is within the cut
    Candidate next;   ///< the hit that the next try drops first
    Mask has_bad_hit{};
  };

  KNODE_INLINE Survey survey(int points, Symmetric<5, Real> covariance, const Mask& lanes) const {
    const Real cut = splat<Real>(cut_);
    Survey found{{cut}, {cut}, {cut}};
    KNODE_NO_UNROLL
    for (int k = 0; k < points; ++k) {
      const TrajectoryPoint<Real> point = trajectory_[k];
      const Real count = convert<Real>(point.measurements());
      const Mask is_hit = lanes && count > 0, dropped = point.is_dropped();
      const Real chi2 = chi2_of_hit(Measurement<Real>(point, is_hit), covariance, dropped);
      const Mask is_bad = is_hit && !dropped && chi2 > cut;
      found.has_bad_hit = found.has_bad_hit || is_bad;
      // Without a degree of freedom left, nothing would tell which of the hits was the bad one.
      found.worst.take(is_bad && chi2 > found.worst.chi2 && measurements_ - count > 5, chi2, k);
      found.best.take(is_hit && convert<Real>(point.changes()) == 1 && chi2 < found.best.chi2, chi2,
                      k);
      found.next.take(
          is_hit && first_ < k && found.next.point < 0 && summary_.measurements - count > 5, chi2,
          k);
      if (k + 1 < points) covariance = trajectory_.next_covariance(k, covariance);
    }
    return found;
  }

  const Trajectory<Real>& trajectory_;
  const TrajectorySummary<Real>& summary_;
  double cut_;
  Real measurements_, dropped_{};
  Real first_ = splat<Real>(-1);  ///< the point whose hit this try has dropped first
  Real best_first_ = first_, best_score_ = splat<Real>(infinity);
  Mask has_failed_{};
  Mask is_last_{};  ///< this try repeats the best one
};

}  // namespace knode::detail::tracking
