#pragma once

#include <knode/inference/detail/probe.hpp>

namespace knode::detail::inference {

/// The steps of finite differences, in units of a variable's scale. With `smooth_step`, central
/// differences have a truncation error of about 1e-6, and a far smaller rounding error.
/// `kinked_step` is so short that a difference seldom crosses a kink.
inline constexpr double smooth_step = 1e-3, kinked_step = 1e-6;

/// The second derivatives of one problem, as differences of its exact gradient.
struct Curvature {
  Index id = 0;
  /// A variable's scale is the distance along it over which the objective rises by about 1. The
  /// caller sets a guess, which the measurement replaces.
  Vector scales;
  double relative_step = smooth_step;
  /// The row and column of a variable that is pinned or has no measurable curvature are 0.
  Matrix hessian;
  Vector diagonal;  ///< of the Hessian; a large problem keeps only this part
  Vector steps;     ///< of the differences
  /// For each variable, whether a smooth objective seems far from a parabola within one scale.
  /// Rounding errors can give that impression too.
  std::vector<bool> is_irregular;
  Index evaluations = 0;

  /// If this factor is not 0, the next measurement multiplies the last one's steps by it. The two
  /// measurements then have different numerical errors.
  double variation = 0;
};

struct CurvatureRequest {
  const Point& point;
  const Box& box;
  Curvature& curvature;
};

enum class Differences { forward, central };

/// Measures the Hessians of all requests together, in batches of gradients. A column is measured
/// again if its step proves far too long or too short for the measured scale.
void measure_curvature(Objective& objective, std::span<const CurvatureRequest> requests,
                       Differences differences);

}  // namespace knode::detail::inference
