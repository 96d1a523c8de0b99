#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::statistics {

/// What a binned statistic assumes about its data n.
struct BinnedData {
  Value mu, n;
  /// Whether the variance is that of counts. If not, it is `variance`, or 0 if that is empty.
  bool counts = true;
  Value variance;
  /// Unless it is empty, it adds to the variance.
  Value covariance;
  /// False for a statistic whose form is not known, so that weights cannot be corrected for.
  bool is_builtin = true;
  /// If a covariance does not move: the residuals, transformed to be independent with variance 1.
  Value pulls;
  graph::PoissonConstraint constraint;
  /// That of a `poisson_term`, if it has one. It is 0, but toys replace it.
  Value stiffness;
};

/// Tells the graph how toys draw that data, and returns the value that stands for the
/// statistic: see account_for_weights.
Value observe(const Value& statistic, const BinnedData& data);

}  // namespace knode::detail::statistics
