#pragma once

#include <knode/inference/detail/probe.hpp>

#include <memory>
#include <optional>

namespace knode {
class Evaluator;
}

namespace knode::detail::inference {

/// The Gauss-Newton matrix: 2 J^T W J for the derivatives J of the expectations and the weights W
/// of the bins, plus the Hessian of the constraints. Unlike the Hessian, this matrix has no
/// negative curvature, however far from the minimum it is taken.
struct GaussNewton {
  Matrix matrix;
  /// The steps of the finite differences. The caller sets a guess, which the measurement adapts.
  Vector steps;
  /// The rounding error of the expectations, in standard deviations of the data.
  double noise = 0;
  Index evaluations = 0;
};

/// What an Objective knows beyond its values and gradients.
class Hints {
 public:
  virtual ~Hints() = default;

  /// Returns the sigma of each variable's constraint, or infinity for a variable without one.
  virtual Vector constraint_widths() const = 0;
  /// Returns the variables in which the objective is known to have kinks.
  virtual std::vector<Index> kinked_variables() const = 0;
  /// Measures the Gauss-Newton matrix at x. Returns false if the objective has no such matrix, or
  /// none at this point.
  virtual bool measure(GaussNewton& gauss_newton, const Vector& x, const Box& box) = 0;
  /// Replaces the numbers by those of the first rank, on all ranks that share the objective.
  /// Different machines may round differently, but their minimisers must take the same steps.
  virtual void agree(std::span<double> numbers) const = 0;
};

/// Returns the hints for the objective of a graph. Using them moves the Evaluator's point.
std::shared_ptr<Hints> hints_of(Evaluator& evaluator);

}  // namespace knode::detail::inference
