#pragma once

namespace knode {

/// How the data of a binned statistic is drawn for a pseudo-experiment.
enum class ToyKind {
  /// The data is drawn as the statistic assumes: either from a Gaussian with its variance and
  /// covariance, or as Poisson counts about an expectation that its covariance shifts.
  natural,
  asimov,  ///< the expectation itself; the constraints' centres do not fluctuate either
  poisson,
  gaussian,   ///< each bin independently; the variance of counts is their expectation
  covariance  ///< Gaussian, with the correlations of the statistic's covariance if it has one
};

}  // namespace knode
