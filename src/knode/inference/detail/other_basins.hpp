#pragma once

// Two kinds of local minima have a lower minimum close by, which a descent cannot reach. These
// functions look for a point from which a descent can reach it. They add their evaluations to the
// count in the Curvature.

#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/hessian.hpp>

namespace knode::detail::inference {

/// If a peak has moved away from the data, its yield falls to its limit. The peak's other variables
/// are then idle, so no gradient moves them back. This function tries the idle variables at their
/// start, at 0 and with the opposite sign. It returns the first of those points at which the
/// gradient draws a held variable away from its limit.
std::optional<Point> point_that_releases_limit(Objective& objective, const Descent& descent,
                                               Curvature& curvature, const std::vector<Index>& idle,
                                               const Vector& start);

/// Where many bin edges coincide, as at an energy scale of exactly 1, a kink can separate two
/// minima. The slope beyond the kink is then less steep than the slope on the opposite side of the
/// minimum. This function returns a point beyond such a kink, if it finds one. The objective must
/// have hints.
std::optional<Point> point_beyond_kink(Objective& objective, const Descent& descent,
                                       Curvature& curvature);

}  // namespace knode::detail::inference
