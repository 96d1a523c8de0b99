#pragma once

#include <knode/inference/objective.hpp>

#include <vector>

namespace knode {

struct Problem {
  std::vector<double> start;
  /// Empty for no limits. Equal limits hold a variable fixed.
  std::vector<double> lower, upper;
  /// A guess at the covariance, row-major. If it is empty, the Hessian at the start is measured.
  std::vector<double> covariance;
  /// Passed on to the Objective.
  Index id = 0;
};

struct MinimizerOptions {
  /// On the estimated distance to the minimum, g^T H^-1 g / 2: 1e-6 is 0.001 sigma.
  double tolerance = 1e-6;
  /// For each problem, not counting Hessians. 0 stands for 1000 + 100 per variable.
  Index max_evaluations = 0;
  /// Whether to confirm convergence with the measured Hessian and to take the covariance from it.
  bool hessian = true;
  /// For an objective with many small kinks, as from a histogram whose edges move. The Hessian is
  /// then taken between them, and the tolerance is at least 1e-4. Fits of a graph set it themselves
  /// if a free parameter moves the edges of a rebin or the knots or points of an interpolate.
  bool kinks = false;
};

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
  /// Twice the inverse Hessian, row-major; NaN unless it converged. A variable that its limit
  /// holds counts as fixed for the others. One that has no effect there has a row of NaN.
  std::vector<double> covariance;
  std::vector<bool> at_limit;
  Index evaluations = 0;  ///< Hessians included
  Index culprit = -1;

  bool converged() const { return outcome == Outcome::converged; }
  /// Whether `value` is a minimum's, even if the point is not determined.
  bool found_value() const { return converged() || outcome == Outcome::undetermined; }
};

/// Minimises independent problems of equal size by projected BFGS. They advance in step, so each
/// step is one call of the Objective; no problem's result depends on the others.
std::vector<Minimum> minimize(Objective& objective, const std::vector<Problem>& problems,
                              const MinimizerOptions& options = {});

}  // namespace knode
