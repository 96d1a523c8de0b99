#pragma once

// The errors of a fit of weighted events. Without weights, the Hessian of a likelihood also gives
// the variance of its gradient. With weights it does not, so the two are measured separately.

#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// Estimates the factor that gives the objective the curvature of an unweighted one, from one short
/// step at the start. For equal weights w, the factor is 1 / w.
double guessed_factor(Evaluator& evaluator, const Problem& problem);

/// Returns the sandwich estimate V C V / 2, where V is the minimum's covariance and C is the
/// Hessian under Weighting::scores. The estimate is asymptotically right even for weights that
/// depend on the observables. `factor` is the result of guessed_factor, or a better value. The
/// evaluations are added to those of `minimum`.
std::vector<double> corrected_covariance(Evaluator& evaluator, const Problem& problem,
                                         Minimum& minimum, double factor);

/// An objective times a factor. If the factor is V_ii divided by the corrected variance of variable
/// i, the profile of that variable rises by 1 at one sigma, as it does without weights.
class ScaledObjective : public Objective {
 public:
  ScaledObjective(Objective& objective, double factor) : objective_(objective), factor_(factor) {}

  void evaluate(std::span<const Index> ids, std::span<const double> points,
                std::span<double> values, std::span<double> gradients) override;
  /// The hints are on the scale of the original objective, so they hold only for a factor of 1.
  Hints* hints() override { return factor_ == 1 ? objective_.hints() : nullptr; }

 private:
  Objective& objective_;
  double factor_;
};

/// Converts a minimum of the objective to the minimum of the objective times the factor.
Minimum scaled(Minimum minimum, double factor);

}  // namespace knode::detail::inference
