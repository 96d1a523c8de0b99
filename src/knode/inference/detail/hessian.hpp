#pragma once

#include <knode/inference/detail/probe.hpp>

namespace knode::detail::inference {

/// Steps of the differences, in scales. With the first, central ones err by about 1e-6, and
/// rounding by far less. The second seldom meets a kink.
inline constexpr double smooth_step = 1e-3, kinked_step = 1e-6;

/// The second derivatives of one problem, as differences of its exact gradient.
struct Curvature {
  Index id = 0;
  /// The distance along each variable over which the objective rises by about 1. It goes in as a
  /// guess and comes out as measured.
  Vector scales;
  double relative_step = smooth_step;
  /// The row and column of a variable that is pinned or has no measurable curvature are 0.
  Matrix hessian;
  Vector steps;  ///< of the differences
  Index evaluations = 0;

  /// Has the next measurement use other steps, and so other errors, than the last.
  void vary_steps();
};

struct CurvatureRequest {
  const Point& point;
  const Box& box;
  Curvature& curvature;
};

enum class Differences { forward, central };

/// Measures all the Hessians as one batch of gradients. Columns whose step proves far from the
/// measured scale are repeated, again as one batch.
void measure_curvature(Objective& objective, std::span<const CurvatureRequest> requests,
                       Differences differences);

}  // namespace knode::detail::inference
