#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::statistics {

/// What a binned statistic assumes about its data n.
struct BinnedData {
  Value mu, n;
  /// Whether the variance is that of counts. If not, it is `variance`, or 0 if that is empty.
  bool counts = true;
  Value variance;
  /// A covariance matrix that adds to the variance. It may be empty.
  Value covariance;
  /// False for a statistic whose form is not known, so that weights cannot be corrected for.
  bool is_builtin = true;
  /// If the covariance does not depend on free parameters, these are the residuals, transformed to
  /// be independent and to have the variance 1.
  Value pulls;
  graph::PoissonConstraint constraint;
  /// The stiffness of a `poisson_term`, if it has one. Its value is 0, but toys replace it.
  Value stiffness;
};

/// Tells the graph how toys draw that data. Returns the value to use in place of the statistic,
/// which account_for_weights explains.
Value observe(const Value& statistic, const BinnedData& data);

}  // namespace knode::detail::statistics
