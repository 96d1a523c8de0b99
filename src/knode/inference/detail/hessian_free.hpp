#pragma once

// Methods for large problems, which use only products of the Hessian with a few vectors. Each
// product is a difference of two gradients.

#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/hessian.hpp>

namespace knode::detail::inference {

/// Finds scales with which all rows of the Hessian have about the same length, from products of the
/// Hessian with vectors of random signs. Stores the scales in the request's Curvature, and returns
/// the diagonal of a metric.
Vector equilibrate(Objective& objective, const CurvatureRequest& request);

/// What conjugate gradients find at the end of a descent, for the variables that are not held.
struct Examination {
  /// The variables that have no effect.
  std::vector<Index> idle;
  /// A direction with no positive curvature that can be measured, if there is one.
  Vector flat;
  /// If there is no such direction, the step to the minimum of the local parabola.
  Vector newton_step;
};

/// Examines the end of a descent by conjugate gradients, with the descent's metric as the
/// preconditioner. It first solves a system with a random right-hand side, which can succeed only
/// if the Hessian is positive definite, and then solves Newton's system.
Examination examine(Objective& objective, const Descent& descent, Curvature& curvature);

}  // namespace knode::detail::inference
