#pragma once

// The fit of a track. A Kalman filter in information form runs from the last hit to the first. It
// is linearised about a reference trajectory, which has a point on each layer. The smoother then
// runs forwards, and its result is the next reference. The information starts at 0, so no prior
// biases the fit.
//
// The members of a team divide the segments and the points among them. The filter and the smoother
// cannot be divided, so every member repeats them, and all members come to the same decisions.

#include <knode/tracking/detail/outliers.hpp>

namespace knode::detail::tracking {

template <class Real>
struct KalmanResult {
  Real status{};
  /// The covariance of a correction at the first point. Its last row is 0 if q/p is unmeasured.
  Symmetric<5, Real> covariance;
  Real chi2{}, ndf{};
};

template <class Real>
class KalmanFit {
 public:
  using Mask = MaskOf<Real>;

  KNODE_INLINE KalmanFit(const KalmanSettings& settings, const Trajectory<Real>& trajectory,
                         const TrajectorySummary<Real>& summary)
      : settings_(settings),
        trajectory_(trajectory),
        team_(trajectory.team),
        summary_(summary),
        points_(largest_of(summary.size)) {}

  /// Fits the lanes whose status is 0. It calls finish(lanes, result) once for every wanted lane,
  /// while the trajectory holds that lane's smoothed track.
  template <class Finish>
  KNODE_INLINE void run(Mask wanted, Real status, Finish finish) const {
    // A gross outlier may keep a fit from converging, or make its reference diverge. So the cut is
    // applied after this many passes at the latest, and at once if the first pass has this
    // chi-square.
    constexpr double passes_before_cut = 5, gross_chi2 = 1e5;
    const auto all = [](TrackStatus each) { return splat<Real>(code(each)); };
    OutlierCut<Real> outliers(trajectory_, summary_, settings_.outlier_cut);
    Mask had_momentum{}, tries_momentum = wanted;
    Real passes{};  // since the hits in use have changed
    KNODE_NO_UNROLL
    for (bool first = true; any(wanted); first = false) {
      Solution solution;
      Mask ended = wanted && status != 0;
      if (const Mask active = wanted && !ended; any(active)) {
        Information<Real> information;
        const SegmentTally tally = filter(information, active, first);
        const Real failure = tally.failure;
        const Real q_over_p = trajectory_[0].q_over_p();
        solution = solve(information, q_over_p, tries_momentum);
        const Mask has_momentum = solution.has_momentum;
        passes += 1;
        had_momentum = had_momentum || has_momentum;
        // Before the third pass, q/p may be unmeasured only because the reference has missed the
        // field.
        tries_momentum = has_momentum || passes < 3;

        // A track with the other charge that flies the other way has the same hits.
        const Mask is_reversed = tally.sense < 0;
        const Mask is_linear = smooth(solution, is_reversed) && !is_reversed && tally.opposed == 0;
        const Mask converged =
            all_if<Real>(!first) && is_linear &&
            ((has_momentum && is_small(solution, q_over_p)) || (!has_momentum && q_over_p == 0));
        const Mask succeeded = active && failure == 0 && solution.is_determined;
        Mask changed{};
        const Mask judged = succeeded && (converged || passes >= passes_before_cut ||
                                          (all_if<Real>(first) && solution.chi2 > gross_chi2));
        if (settings_.outlier_cut > 0 && any(judged))
          changed = outliers.apply(solution.chi2, solution.covariance, judged);
        passes = changed ? Real() : passes;

        // If a track becomes underdetermined after the first pass, then its reference has diverged.
        const Real undetermined =
            all(first ? TrackStatus::underdetermined : TrackStatus::not_converged);
        const Real lacking =
            had_momentum ? all(TrackStatus::not_converged) : all(TrackStatus::underdetermined);
        const Real found = outliers.has_failed()     ? all(TrackStatus::bad_hits)
                           : has_momentum            ? all(TrackStatus::ok)
                           : solution.needs_momentum ? lacking
                                                     : all(TrackStatus::no_momentum);
        const Mask ends =
            active && !changed && (!succeeded || converged || passes >= settings_.max_iterations);
        const Real outcome = failure != 0 ? failure
                             : !succeeded ? undetermined
                             : converged  ? found
                                          : all(TrackStatus::not_converged);
        status = ends ? outcome : status;
        ended = ended || ends;
      }
      if (!any(ended)) continue;
      const Real parameters = solution.has_momentum ? splat<Real>(5) : splat<Real>(4);
      finish(ended, KalmanResult<Real>{status, solution.covariance, solution.chi2,
                                       outliers.measurements() - parameters});
      wanted = wanted && !ended;
    }
  }

 private:
  struct Correction {
    Real of[5] = {};
  };

  struct Solution {
    Correction correction;
    Symmetric<5, Real> covariance;
    Real chi2{};
    Mask is_determined{}, has_momentum{};
    Mask needs_momentum{};  ///< q/p is unmeasured, and the other parameters depend on it
  };

  // Returns whether the last change of q/p was small enough. The scattering is computed from the
  // reference's momentum. So the change must be a small fraction of q/p, or of its error, or else
  // the chi-square would be biased by twice that fraction.
  KNODE_INLINE static Mask is_small(const Solution& solution, Real q_over_p) {
    constexpr double part = 0.01;
    const Real square = solution.correction.of[4] * solution.correction.of[4];
    const Real variance = solution.covariance(4, 4), scale = q_over_p * q_over_p;
    return square < 0.01 * variance ||
           (square < part * part * scale && square * square < 0.01 * variance * scale);
  }

  struct SegmentTally {
    Real failure{};  ///< the status of a segment that has failed, or 0
    Real sense{};    ///< the number of segments that go forwards, minus those that go backwards
    Real opposed{};
  };

  KNODE_INLINE SegmentTally filter(Information<Real>& information, const Mask& active,
                                   bool rough) const {
    SegmentTally tally;
    KNODE_NO_UNROLL
    for (int base = (points_ - 1) & -team_.size(); base >= 0; base -= team_.size()) {
      const int own = base + team_.member();
      Segment<Real> own_segment;
      Measurement<Real> own_hit;
      Kink<Real> own_kink{};
      if (own + 1 < points_) {
        own_segment = segment_of(settings_, trajectory_, own, active && summary_.size > own + 1,
                                 summary_.finest, rough);
      }
      if (own < points_)
        own_hit = {trajectory_[own], summary_.size > own && !trajectory_[own].is_dropped()};
      KNODE_NO_UNROLL
      for (int k = Kokkos::min(base + team_.size(), points_) - 1; k >= base; --k) {
        if (k + 1 < points_) {
          const Segment<Real> segment = team_.from(k - base, own_segment);
          tally = {most(convert<Real>(segment.status), tally.failure),
                   tally.sense + convert<Real>(segment.sense),
                   tally.opposed + convert<Real>(segment.opposed)};
          information.pull_back(segment);
          const Kink<Real> kink = information.scatter(convert<Real>(segment.variance));
          if (k == own) own_kink = kink;
        }
        information.measure(team_.from(k - base, own_hit));
      }
      if (own + 1 < points_)
        keep_gain(trajectory_[own], own_segment, own_kink, settings_.keeps_noise);
    }
    return tally;
  }

  // Solves for the correction at the first point. q/p counts as unmeasured if its error exceeds
  // both a third of q/p and ten times the assumed 1/p.
  KNODE_INLINE Solution solve(const Information<Real>& information, Real q_over_p,
                              const Mask& tries_momentum) const {
    Solution result{.has_momentum = tries_momentum};
    Real(&correction)[5] = result.correction.of;
    KNODE_NO_UNROLL
    for (;;) {
      Symmetric<5, Real>& covariance = result.covariance = information.matrix;
      each<5>([&](int i) { covariance(4, i) = result.has_momentum ? covariance(4, i) : Real(); });
      const Real rank = invert(covariance);
      result.is_determined = rank >= 4;
      each<5>([&](int i) {
        correction[i] = sum_of<5>([&](int k) { return covariance(i, k) * information.vector[k]; });
      });
      const Real limit = most(splat<Real>(10 / settings_.assumed_momentum),
                              magnitude(q_over_p + correction[4]) * (1.0 / 3));
      const Mask measured = rank == 5 && covariance(4, 4) < limit * limit;
      if (!any(result.has_momentum && !measured)) break;
      result.has_momentum = result.has_momentum && measured;
    }
    const Real gain = sum_of<5>([&](int i) { return information.vector[i] * correction[i]; });
    result.chi2 = most(information.constant - gain, Real());
    if (!any(!result.has_momentum)) return result;
    // This tells how far a change of q/p would move the other parameters, in squared standard
    // deviations.
    const Real bias = transformed<1>([&](int, int k) { return information.matrix(4, k); },
                                     result.covariance)(0, 0);
    result.needs_momentum = bias > 9 * settings_.assumed_momentum * settings_.assumed_momentum;
    return result;
  }

  // Corrects every point of the trajectory. Returns whether the corrections were small enough for
  // the linearisation to hold.
  KNODE_INLINE Mask smooth(const Solution& solution, const Mask& is_reversed) const {
    Correction correction = solution.correction;
    Mask is_linear = Real() == 0;
    team_.sync();
    KNODE_NO_UNROLL
    for (int base = 0; base < points_; base += team_.size()) {
      const int own = base + team_.member();
      const TrajectoryPoint<Real> point = trajectory_[Kokkos::min(own, points_ - 1)];
      Matrix<5, 5, Real> gain;
      Correction shift, own_correction;
      if (own + 1 < points_) {
        each<5, 5>([&](int i, int k) { gain(i, k) = convert<Real>(point.gain(i, k)); });
        each<5>([&](int i) { shift.of[i] = convert<Real>(point.shift(i)); });
      }
      KNODE_NO_UNROLL
      for (int k = base; k < Kokkos::min(base + team_.size(), points_); ++k) {
        if (k == own) own_correction = correction;
        Correction next = shift;
        each<4, 5>([&](int i, int j) { next.of[i] += gain(i, j) * correction.of[j]; });
        next.of[4] += gain(4, 4) * correction.of[4];
        correction = team_.from(k - base, next);
      }
      if (own >= points_) continue;
      is_linear = is_linear && (summary_.size <= own || stays_linear(own, own_correction));
      correct(point, own_correction, solution.has_momentum);
      if (!any(is_reversed)) continue;
      point.set_direction(point.direction() * minus_one_where<Real>(is_reversed));
      point.q_over_p() *= minus_one_where<Real>(is_reversed);
    }
    team_.sync();
    return team_.all(is_linear);
  }

  // The second-order effect of a correction is about the distance by which it moves the segment,
  // times the angle by which it turns the segment. A shift turns the segment too, since layers and
  // tracks are curved.
  KNODE_INLINE Mask stays_linear(int k, const Correction& correction) const {
    constexpr double strongest_curvature = 0.2;
    const Real shift = magnitude(correction.of[0]) + magnitude(correction.of[1]),
               turn = magnitude(correction.of[2]) + magnitude(correction.of[3]);
    const TrajectoryPoint<Real> point = trajectory_[k];
    const Mask goes_on = summary_.size > k + 1;
    const Real path = goes_on ? convert<Real>(point.path()) : Real();
    const Real tolerance = goes_on ? convert<Real>(point.tolerance()) : 0.05 * summary_.finest;
    return (shift + path * turn) * (turn + strongest_curvature * shift) < tolerance;
  }

  KNODE_INLINE void correct(const TrajectoryPoint<Real>& point, const Correction& correction,
                            const Mask& has_momentum) const {
    const LayerRef<Real> layer = trajectory_.layer(point);
    const Vector3<Real> position = point.position();
    const Axes<Real> axes = layer.axes(position);
    Real part = splat<Real>(1);
    Vector3<Real> step = axes.u * correction.of[0];
    if (const Mask round = layer.is_cylinder(); any(round)) {
      // A point moves by at most half a radian around a cylinder. Its other corrections are reduced
      // by the same factor.
      const Vector3<Real> outward{position.x, position.y, Real()};
      const Real radius = length(outward), whole = over(correction.of[0], radius);
      part = round && magnitude(whole) > 0.5 ? over(splat<Real>(0.5), magnitude(whole)) : part;
      const Real angle = whole * part;
      // The series of the sine, and of the cosine less 1.
      Real sine = splat<Real>(1), cosine = sine;
      each<6>([&](int n) {
        const double m = 2.0 * (6 - n);
        sine = 1 - sine * (angle * angle) * (1 / (m * (m + 1)));
        cosine = (n < 5 ? 1 : 0) - cosine * (angle * angle) * (1 / (m * (m - 1)));
      });
      step = choose<Real>(round, axes.u * (radius * angle * sine) + outward * cosine, step);
    }
    point.set_position(position + step + axes.v * (correction.of[1] * part));
    each<2>([&](int i) { point.residual(i) -= correction.of[i] * part; });
    point.turn(correction.of[2] * part, correction.of[3] * part);
    point.q_over_p() = has_momentum ? point.q_over_p() + correction.of[4] : Real();
  }

  const KalmanSettings& settings_;
  const Trajectory<Real>& trajectory_;
  const Team& team_;
  const TrajectorySummary<Real>& summary_;
  int points_;  ///< the number of points of the longest track
};

}  // namespace knode::detail::tracking
