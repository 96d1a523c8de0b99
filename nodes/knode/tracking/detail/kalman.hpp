#pragma once

// The fit of one track. A Kalman filter in information form runs from the last hit to the first,
// linearised about a reference with a state on each layer. The smoother then runs forwards, and
// its result is the next reference. Information starts from nothing, so no prior biases the fit.

#include <knode/tracking/detail/trail.hpp>

namespace knode::detail::tracking {

/// The chi-square of all later hits as x^T matrix x - 2 vector^T x + constant, for a correction x.
struct Information {
  Symmetric<5> matrix;
  double vector[5] = {};
  double constant = 0;

  KNODE_INLINE void measure(const TrailPoint& point) {
    each<2>([&](int i) {
      const double weight = point.weight(i), residual = point.hit(i) - point.state(i);
      matrix(i, i) += weight;
      vector[i] += weight * residual;
      constant += weight * residual * residual;
    });
  }

  /// Puts transport * x + defect for x.
  KNODE_INLINE void pull_back(const Matrix<5, 5>& transport, const State& defect) {
    double rest[5];
    each<5>([&](int i) {
      rest[i] = vector[i] - sum_of<5>([&](int k) { return matrix(i, k) * defect(k, 0); });
      constant -= (vector[i] + rest[i]) * defect(i, 0);
    });
    each<5>(
        [&](int i) { vector[i] = sum_of<5>([&](int k) { return transport(k, i) * rest[k]; }); });
    matrix = transformed<5>([&](int i, int k) { return transport(k, i); }, matrix);
  }

  /// The best kink is offset - response * x.
  struct Kink {
    Symmetric<2> covariance;
    Matrix<2, 5> response;
    double offset[2];
  };

  /// Minimises over a kink in the slopes that has this covariance, which may be 0.
  KNODE_INLINE Kink scatter(const Symmetric<2>& prior) {
    // (prior^-1 + block)^-1 = (1 + prior block)^-1 prior.
    Matrix<2, 2> sum;
    each<2, 2>([&](int i, int j) {
      sum(i, j) = (i == j) + prior(i, 0) * matrix(2, 2 + j) + prior(i, 1) * matrix(3, 2 + j);
    });
    const double inverse = over(1, sum(0, 0) * sum(1, 1) - sum(0, 1) * sum(1, 0));
    Kink kink;
    each_lower<2>([&](int i, int j) {
      kink.covariance(i, j) =
          (sum(1 - i, 1 - i) * prior(i, j) - sum(i, 1 - i) * prior(1 - i, j)) * inverse;
    });
    const auto weighed = [&](int i, double first, double second) {
      return kink.covariance(i, 0) * first + kink.covariance(i, 1) * second;
    };
    each<2>([&](int i) { kink.offset[i] = weighed(i, vector[2], vector[3]); });
    each<2, 5>([&](int i, int k) { kink.response(i, k) = weighed(i, matrix(2, k), matrix(3, k)); });

    const Symmetric<5> before = matrix;
    constant -= kink.offset[0] * vector[2] + kink.offset[1] * vector[3];
    each<5>(
        [&](int i) { vector[i] -= before(i, 2) * kink.offset[0] + before(i, 3) * kink.offset[1]; });
    each_lower<5>([&](int i, int j) {
      matrix(i, j) -= before(i, 2) * kink.response(0, j) + before(i, 3) * kink.response(1, j);
    });
    return kink;
  }
};

struct KalmanSettings {
  Stepping stepping;
  double mass, assumed_momentum;
  int max_iterations;
  bool keeps_noise;  ///< for the covariances on all layers
};

class KalmanFit {
 public:
  KNODE_INLINE KalmanFit(const KalmanSettings& settings, const Trail& trail)
      : settings_(settings), trail_(trail) {}

  struct Result {
    double status;
    Symmetric<5> covariance;  ///< on the first layer; its last row is 0 if q/p is unmeasured
    double chi2 = 0;
    bool needs_momentum = false;  ///< q/p is unmeasured, and the others depend on it
  };

  /// Leaves the smoothed states in the trail.
  KNODE_INLINE Result run() const {
    bool had_momentum = false, given_up_on_momentum = false;
    KNODE_NO_UNROLL
    for (int iteration = 0; iteration < settings_.max_iterations; ++iteration) {
      Information information;
      bool joined = true;
      if (const double status = filter(information, joined); status != 0) return {status};
      State correction;
      const Result result = solve(information, !given_up_on_momentum, correction);
      const bool has_momentum = result.status == code(TrackStatus::ok);
      // After the first pass, it is the reference that has gone astray.
      if (result.status == code(TrackStatus::underdetermined))
        return iteration == 0 ? result : Result{code(TrackStatus::not_converged)};
      had_momentum |= has_momentum;
      // Until then, the reference may just have passed the field by.
      given_up_on_momentum = !has_momentum && iteration >= 2;

      const bool settled =
          has_momentum ? iteration > 0 && joined &&
                             is_small(correction(4, 0), trail_[0].state(4), result.covariance(4, 4))
                       : trail_[0].state(4) == 0;
      if (smooth(correction, result.covariance, has_momentum) && settled) {
        if (!result.needs_momentum) return result;
        return {code(had_momentum ? TrackStatus::not_converged : TrackStatus::underdetermined)};
      }
    }
    return {code(TrackStatus::not_converged)};
  }

  /// From layer k to the next.
  KNODE_INLINE Symmetric<5> next_covariance(int k, const Symmetric<5>& covariance) const {
    const TrailPoint point = trail_[k];
    Symmetric<5> result = transformed<5>(
        [&](int i, int j) -> double { return i < 4 || j == 4 ? point.gain(i, j) : 0; }, covariance);
    each_lower<4>([&](int i, int j) {
      result(i, j) += sum_of<2>([&](int l) { return 1.0 * point.noise(i, l) * point.noise(j, l); });
    });
    return result;
  }

 private:
  /// What a pass leaves undone is about the square of its correction, as an angle or as a part of
  /// q/p. So that square may be this part of the error.
  static constexpr double second_order = 0.5;

  // The material's effects also depend on the reference's momentum.
  KNODE_INLINE static bool is_small(double change, double q_over_p, double variance) {
    const double square = change * change, scale = q_over_p * q_over_p;
    return square < 0.01 * variance ||
           (square < 0.04 * 0.04 * scale &&
            square * square < second_order * second_order * variance * scale);
  }

  KNODE_INLINE double filter(Information& information, bool& joined) const {
    constexpr double first_easing = 1.0 / 256;
    double easing = first_easing;
    information.measure(trail_[trail_.size - 1]);
    KNODE_NO_UNROLL
    for (int k = trail_.size - 2; k >= 0; --k) {
      const TrailPoint point = trail_[k];
      const LayerRef layer = trail_.layer(k), next = trail_.layer(k + 1);
      const double q_over_p = point.state(4);
      Track<double> track{layer.point(point.state(0), point.state(1)),
                          layer.axes().direction(point.state(2), point.state(3), point.side())};
      const Passage passage =
          layer.passage(q_over_p == 0 ? settings_.assumed_momentum : over(1, magnitude(q_over_p)),
                        settings_.mass, 1, dot(track.direction, layer.axes().normal()));
      track.bending = curvature_constant * q_over_p * passage.slowing;
      if (!(size(track.position) + size(track.direction) + magnitude(track.bending) < infinity))
        return code(TrackStatus::not_converged);

      // A twentieth of a hit's error, or of the layer's scattering, adds nothing to its errors.
      const LinearGoal<double> goal = next.goal();
      track.tolerance = most(least(settings_.stepping.tolerance, most(0.05 * trail_.finest, 1e-8)),
                             0.05 * root(passage.variance) * magnitude(goal.course(track).value));
      Tangents<double, float> tangents(layer.axes(), track.direction,
                                       curvature_constant * passage.slope);
      follow(settings_.stepping, track, goal, tangents, true);
      // Any reference will do, so one that turns away tries again with less curvature.
      if (track.status == code(TrackStatus::missed) && q_over_p != 0) {
        point.state(4) = q_over_p * (1 - easing);
        easing = least(2 * easing, 1.0);
        joined = false;
        ++k;
        continue;
      }
      if (track.status != 0) return track.status;
      easing = first_easing;
      const auto jacobian = tangents.jacobian(next.axes(), track.direction, track.curvature);
      Matrix<5, 5> transport;
      each<4, 5>([&](int i, int j) { transport(i, j) = jacobian(i, j); });
      transport(4, 4) = passage.slope;
      State defect = next.state(track.position, track.direction, q_over_p * passage.slowing);
      each<5>([&](int i) { defect(i, 0) -= trail_[k + 1].state(i); });

      information.pull_back(transport, defect);
      keep(point, transport, defect, information.scatter(kink_prior(point, passage.variance)));
      information.measure(point);
    }
    return code(TrackStatus::ok);
  }

  KNODE_INLINE static Symmetric<2> kink_prior(const TrailPoint& point, double variance) {
    const double a = point.state(2), b = point.state(3), scale = variance * (1 + a * a + b * b);
    return {{scale * (1 + a * a), scale * a * b, scale * (1 + b * b)}};
  }

  KNODE_INLINE void keep(const TrailPoint& point, const Matrix<5, 5>& transport,
                         const State& defect, const Information::Kink& kink) const {
    const auto kinked = [&](int i, double first, double second) {
      return transport(i, 2) * first + transport(i, 3) * second;
    };
    each<4, 5>([&](int i, int k) {
      point.gain(i, k) = transport(i, k) - kinked(i, kink.response(0, k), kink.response(1, k));
    });
    each<4>(
        [&](int i) { point.shift(i) = defect(i, 0) + kinked(i, kink.offset[0], kink.offset[1]); });
    point.gain(4, 4) = transport(4, 4);
    point.shift(4) = defect(4, 0);
    if (!settings_.keeps_noise) return;
    const double first = root(most(kink.covariance(0, 0), 0.0));
    const double mixed = first > 0 ? over(kink.covariance(1, 0), first) : 0;
    const double second = root(most(kink.covariance(1, 1) - mixed * mixed, 0.0));
    each<4>([&](int i) {
      point.noise(i, 0) = kinked(i, first, mixed);
      point.noise(i, 1) = kinked(i, 0, second);
    });
  }

  // q/p is unmeasured if its error exceeds both a third of it and ten times what was assumed.
  KNODE_INLINE Result solve(const Information& information, bool with_momentum,
                            State& correction) const {
    Result result;
    KNODE_NO_UNROLL
    for (;; with_momentum = false) {
      result.covariance = information.matrix;
      if (!with_momentum) each<5>([&](int i) { result.covariance(4, i) = 0; });
      const int rank = invert(result.covariance);
      if (rank < 4) return {code(TrackStatus::underdetermined)};
      each<5>([&](int i) {
        correction(i, 0) =
            sum_of<5>([&](int k) { return result.covariance(i, k) * information.vector[k]; });
      });
      const double limit = most(10 / settings_.assumed_momentum,
                                magnitude(trail_[0].state(4) + correction(4, 0)) / 3);
      if (!with_momentum || (rank == 5 && result.covariance(4, 4) < limit * limit)) break;
    }
    result.status = code(with_momentum ? TrackStatus::ok : TrackStatus::no_momentum);
    const double gain = sum_of<5>([&](int i) { return information.vector[i] * correction(i, 0); });
    result.chi2 = most(information.constant - gain, 0.0);
    if (with_momentum) return result;
    // The square of the standard deviations that the assumed momentum would move the others by.
    const double bias = transformed<1>([&](int, int k) { return information.matrix(4, k); },
                                       result.covariance)(0, 0);
    result.needs_momentum = bias > 9 * settings_.assumed_momentum * settings_.assumed_momentum;
    return result;
  }

  // Returns whether the corrections were small enough for the linearisation to hold.
  KNODE_INLINE bool smooth(State correction, const Symmetric<5>& covariance,
                           bool has_momentum) const {
    const double slope_error = root(least(covariance(2, 2), covariance(3, 3)));
    const double small_shift = 0.1, small_turn = least(root(second_order * slope_error), 3e-3);
    bool small = true;
    KNODE_NO_UNROLL
    for (int k = 0;; ++k) {
      const TrailPoint point = trail_[k];
      each<5>([&](int i) {
        point.state(i) = i < 4 || has_momentum ? point.state(i) + correction(i, 0) : 0;
      });
      each<2>([&](int i) {
        const double slope = point.state(2 + i);
        small &= magnitude(correction(i, 0)) < small_shift &&
                 magnitude(correction(2 + i, 0)) < small_turn * (1 + slope * slope);
      });
      if (k == trail_.size - 1) return small;
      const State before = correction;
      each<4>([&](int i) {
        correction(i, 0) =
            point.shift(i) + sum_of<5>([&](int j) { return point.gain(i, j) * before(j, 0); });
      });
      correction(4, 0) = point.shift(4) + point.gain(4, 4) * before(4, 0);
    }
  }

  const KalmanSettings& settings_;
  const Trail& trail_;
};

}  // namespace knode::detail::tracking
