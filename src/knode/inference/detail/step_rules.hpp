#pragma once

// The rules of a line search, which the minimisers on the host and on the device share. `before`
// and `after` are the slopes along the whole step, at its start and at its end.

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

#include <cmath>

namespace knode::detail::inference {

/// Up to this number of variables, measuring a Hessian costs no more than a search.
inline constexpr Index small_problem = 24;
inline constexpr int most_shortenings = 40;
/// The factor on a step that ends on a slope which is still steep.
inline constexpr double lengthening = 4;

/// Returns the farthest that one step may move a variable. Far from the minimum a parabola is a
/// poor guide, and a variable that is thrown across its whole range tends to stay in some far
/// corner.
KNODE_INLINE double longest_move(double lower, double upper) { return (upper - lower) / 4; }

/// Returns the rounding error that is allowed for in a value of the objective.
KNODE_INLINE double rounding_of(double value) { return 1e-12 * std::abs(value); }

/// Tests Armijo's condition. Near the minimum, the change of the value is lost in rounding errors,
/// so the change is then estimated from the slopes.
KNODE_INLINE bool decreases_enough(double value, double change, double before, double after,
                                   double tolerance) {
  const double wanted = 1e-4 * before;
  return before < 0 && (change <= wanted || (change <= tolerance / 100 + rounding_of(value) &&
                                             (before + after) / 2 <= wanted));
}

/// Returns whether the step violates Wolfe's curvature condition.
KNODE_INLINE bool is_still_steep(double before, double after) { return after < 0.9 * before; }

/// Returns whether a step ends on a steep barrier, such as that of -ln x at 0. The step may still
/// descend, through other variables. A BFGS update would then make the curvature along x so large
/// that the search stops moving x.
KNODE_INLINE bool hits_barrier(double before, double after) { return after > 10 * (1 - before); }

/// Returns whether the curvature along the step is positive. Otherwise an update would spoil the
/// BFGS matrix.
KNODE_INLINE bool is_curved(double before, double after) {
  return after - before > 1e-8 * std::abs(before);
}

/// Returns the factor by which to shorten a rejected step. `change` is NaN if the step led to an
/// invalid point.
KNODE_INLINE double shortening(double change, double before) {
  if (change <= before) return 0.5;
  const double parabola = -before / (2 * (change - before));
  return parabola > 0.5 ? 0.5 : parabola > 0.1 ? parabola : parabola > 0 ? 0.1 : 0.25;
}

}  // namespace knode::detail::inference
