#pragma once

#include <knode/inference/objective.hpp>

#include <vector>

namespace knode {

/// One minimisation: where it starts, and the limits of its variables.
struct Problem {
  std::vector<double> start;
  /// An empty vector means no limits on that side. Equal limits keep a variable fixed.
  std::vector<double> lower, upper;
  /// A guess at the covariance, row-major. If it is empty, the curvature at the start is measured.
  std::vector<double> covariance;
  /// The id that the Objective gets with each point of this problem.
  Index id = 0;
};

struct MinimizerOptions {
  /// A search ends when the estimated distance to the minimum (EDM), g^T H^-1 g / 2, is below this
  /// tolerance. An EDM of 1e-6 corresponds to 0.001 sigma.
  double tolerance = 1e-6;
  /// The largest number of evaluations for each problem, not counting those for Hessians. With 0,
  /// the limit is 1000 plus 100 for each variable.
  Index max_evaluations = 0;
  /// Whether to confirm convergence with the measured Hessian, and to take the covariance from that
  /// Hessian. If this is false, nothing confirms convergence. To save time safely, turn off
  /// `covariance` instead.
  bool hessian = true;
  /// Whether the objective has many small kinks, as it has with a histogram whose edges move. The
  /// Hessian is then measured between the kinks, and the tolerance is at least 1e-4. The fit of a
  /// graph sets this option itself if a free parameter moves the edges of a rebin, or the knots or
  /// points of an interpolate.
  bool kinks = false;
  /// Whether a variable may be idle, which means that it has no effect at the minimum. The position
  /// of a peak is idle if the peak's yield is held at 0. Idle variables are always allowed while a
  /// limit holds another variable.
  bool allow_idle = false;
  /// Whether to compute Minimum::covariance. If this is false, convergence is confirmed by products
  /// of the Hessian with a few vectors, and the memory of a large problem grows only in proportion
  /// to its size.
  bool covariance = true;
};

/// The result of one minimisation, whether or not it has converged.
struct Minimum {
  enum class Outcome {
    converged,
    invalid_start,
    evaluation_limit,
    stalled,      ///< no step lowers the objective, though the gradient says that one should
    undetermined  ///< the Hessian is not positive definite, as first seen at `culprit`
  };

  Outcome outcome = Outcome::invalid_start;
  std::vector<double> point, gradient;
  double value = 0;
  double edm = 0;  ///< the estimated distance to the minimum
  /// Twice the inverse Hessian, in row-major order. It is NaN unless the search converged. A
  /// variable that its limit holds counts as fixed for the others. An idle variable has a row of
  /// NaN.
  std::vector<double> covariance;
  std::vector<bool> at_limit;
  Index evaluations = 0;  ///< including those for Hessians
  Index culprit = -1;     ///< the variable that has caused a failure, or -1

  /// The reason, in more detail than the outcome gives, why a search has stalled or is
  /// undetermined.
  enum class Cause {
    unknown,
    no_effect,      ///< the culprit does not change the objective
    degenerate,     ///< a change of the culprit can be made up for by its `partners`
    runaway,        ///< the objective still falls as the culprit moves on without end
    rounding,       ///< the objective's rounding errors hide the rest of the way
    invalid_region  ///< the way down leads to `invalid_point`
  };
  Cause cause = Cause::unknown;
  std::vector<Index> partners;
  std::vector<double> invalid_point;
  /// For each variable, whether the objective is so far from a parabola along it that its variance
  /// means little. It is empty unless a Hessian was measured.
  std::vector<bool> is_irregular;

  bool converged() const { return outcome == Outcome::converged; }
  /// Returns whether `value` is the value of a minimum, even if the point is not determined.
  bool found_value() const { return converged() || outcome == Outcome::undetermined; }
};

/// Minimises independent problems of equal size by projected BFGS, and falls back on a trust region
/// for those that fail from a poor start. The problems advance together, so that one step of all of
/// them is one call of the Objective. No problem's result depends on the others.
std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options = {});

}  // namespace knode
