#pragma once

// Moves a vertex to the nearest minimum of its chi-square, along the parabolas of its tracks.

#include <knode/tracking/detail/goals.hpp>
#include <knode/tracking/detail/track_pair.hpp>

namespace knode::detail::tracking {

/// A vertex during its fit. While the status is `not_converged`, the tracks must be propagated to
/// it once more.
struct VertexEstimate {
  double status;
  Vector position;
  Symmetric<3> covariance;
  double chi2 = 0, ndf = 0;
  double loss = 0, tracks = 0;
};

// In the functions below, add_up(point, refits_slopes, weights) returns the VertexSums at a point.

struct AnnealingStart {
  Vector position;
  double temperature;
};

/// Returns the position and the temperature at which the annealing of the weights starts. One
/// precise outlier can pull a fit of all tracks anywhere. So the vertices of some pairs of tracks
/// compete with that fit and with `start`, and the lowest geometric mean of the tracks' chi-squares
/// wins.
template <class AddUp>
KNODE_INLINE AnnealingStart annealing_start(const Vector& start, Index tracks, double cut,
                                            AddUp add_up) {
  constexpr int most_pairs = 8, steps = 3;
  const Index pairs = tracks > 2 ? Kokkos::min<Index>(tracks, most_pairs) : 0;
  Vector best = start;
  double least_loss = infinity;
  KNODE_NO_UNROLL
  for (Index candidate = -2; candidate < pairs; ++candidate) {
    const Index first = candidate < 0 ? 0 : candidate * tracks / pairs;
    Weights weights{candidate < 0 ? Weights::Kind::equal : Weights::Kind::pair, cut, 0, first,
                    first + 1 < tracks ? first + 1 : 0};
    Vector point = start;
    KNODE_NO_UNROLL
    for (int step = candidate == -2 ? steps : 0; step <= steps; ++step) {
      if (step == steps) weights.kind = Weights::Kind::cauchy;
      VertexSums sums = add_up(point, false, weights);
      if (step < steps) {
        if (invert(sums.information) < 3) break;
        point = point - sums.information * sums.gradient;
      } else if (sums.loss < least_loss) {
        least_loss = sums.loss;
        best = point;
      }
    }
  }
  return {best, cut * quick_exp(least(over(least_loss, most(1.0 * tracks, 1.0)), 100.0))};
}

/// What the fit of a vertex needs to know besides the sums.
struct VertexProblem {
  Vector start;  ///< the point to which the tracks were propagated
  Index tracks;
  bool rough;       ///< the tracks are tangents, and the fit only looks for a start
  double cut;       ///< if it is above 0, the tracks' weights are annealed
  int constraints;  ///< the number of coordinates that a beam spot constrains
  FlatDirection flat_direction;
  /// A move with less than this chi-square needs no new propagation.
  double chi2_tolerance;
};

/// Fits the vertex by Newton's method. Each step must lower the chi-square, or else it is
/// shortened.
template <class AddUp>
KNODE_INLINE VertexEstimate fit_vertex(const VertexProblem& problem, AddUp add_up) {
  constexpr int most_steps = 100, rough_steps = 2, most_backtracks = 10;
  // The parabolas may be followed up to `trusted_turn`. Within the other two limits, they are as
  // accurate as the tracks.
  constexpr double trusted_turn = 0.3, exact_turn = 1e-3, exact_path = 0.1;
  const Vector& start = problem.start;
  const FlatDirection& flat_direction = problem.flat_direction;
  VertexEstimate vertex{code(TrackStatus::not_converged), start};
  Weights weights;
  double& temperature = weights.temperature;
  if (problem.cut > 0) {
    const AnnealingStart first = annealing_start(start, problem.tracks, problem.cut, add_up);
    vertex.position = first.position;
    weights = {Weights::Kind::adaptive, problem.cut, most(first.temperature, 1.0)};
  }
  Vector trial = vertex.position;
  double least_loss = infinity;
  bool at_limit = false, is_exact = false;
  KNODE_NO_UNROLL
  for (int step = 0, backtracks = 0; step < most_steps; ++step) {
    // Far from the vertex, the exact gradient leads away to where the tracks' errors are large. So
    // the first step holds the errors fixed.
    const bool refits = !problem.rough && step > 0;
    const VertexSums sums = add_up(trial, refits, weights);
    if (!(sums.chi2 < infinity)) return {code(TrackStatus::invalid)};
    if (sums.loss > least_loss + 1e-9) {
      if (++backtracks > most_backtracks) break;
      trial = vertex.position + (trial - vertex.position) * (step == 1 ? 0 : 0.3);
      at_limit = false;
      continue;
    }
    backtracks = 0;
    vertex.position = trial;
    if (at_limit) return vertex;

    bool is_newton = refits;
    double rank = 0;
    KNODE_NO_UNROLL
    for (;; is_newton = false) {
      each_lower<3>([&](int i, int j) {
        vertex.covariance(i, j) =
            sums.information(i, j) +
            (is_newton ? sums.second_order(i, j) : flat_direction.information(i, j));
      });
      rank = invert(vertex.covariance);
      if (rank == 3 || !is_newton) break;
    }
    vertex.ndf = 2 * sums.weight + problem.constraints - 3;
    // A beam spot alone gives a position, but that is no vertex unless a track agrees with it.
    const bool determined = rank == 3 && ((vertex.ndf > 0 && sums.weight > 0.5) || temperature > 1);
    Vector change = determined ? vertex.covariance * sums.gradient : Vector();
    const double gain = dot(change, sums.gradient);
    const bool is_flat = gain < 1e-4 && dot(change, change) > 1e-6;
    const bool is_done = refits && temperature <= 1 && gain < (is_flat ? 1e-10 : 1e-4);
    // The gradient is also 0 at the saddle point between two minima.
    const bool is_at_saddle =
        refits && !is_newton && flat_direction.least_information > 0 && gain < 1e-4;
    if (is_done && is_flat) change = {};
    if (is_at_saddle) change = flat_direction.downhill_step(sums.gradient);
    vertex.chi2 = most(sums.chi2 - gain, 0.0);
    vertex.loss = sums.loss - gain;
    vertex.tracks = sums.tracks;
    trial = trial - change;

    const double curvature = root(over(sums.curvature2, most(sums.weight, 1e-200)));
    const Vector shift = (is_at_saddle ? vertex.position : trial) - start;
    const double path = length(shift), turn = path * curvature;
    const double chi2_of_shift =
        dot(shift, sums.information * shift) + flat_direction.chi2_of(shift);
    is_exact =
        !problem.rough && ((path < exact_path && turn < exact_turn) ||
                           (chi2_of_shift < problem.chi2_tolerance && turn < 0.1 * trusted_turn));
    if (!determined) {
      if (problem.rough) return vertex;
      // Far from `start`, the errors of the parabolas may be the reason why no two tracks agree.
      return is_exact || step == 0 ? VertexEstimate{code(TrackStatus::underdetermined)} : vertex;
    }
    at_limit = turn > trusted_turn;
    if (at_limit) trial = start + shift * over(trusted_turn, turn);
    if ((is_done && !is_at_saddle) || (problem.rough && step + 1 == rough_steps)) {
      vertex.position = trial;
      break;
    }
    least_loss = problem.rough || temperature > 1 ? infinity : sums.loss;
    if (temperature > 1) temperature = most(temperature / 3, 1.0);
    if (step + 1 == most_steps) is_exact = false;
  }
  if (is_exact) vertex.status = code(TrackStatus::ok);
  flat_direction.limit(vertex.covariance);
  return vertex;
}

}  // namespace knode::detail::tracking
