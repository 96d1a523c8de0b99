#pragma once

namespace knode {

/// How the data of a binned statistic is drawn for a pseudo-experiment.
enum class ToyKind {
  /// As the statistic assumes: Gaussian with its variance and covariance, or else Poisson counts
  /// about an expectation that its covariance shifts.
  natural,
  asimov,  ///< the expectation itself; the constraints' centres do not fluctuate either
  poisson,
  gaussian,   ///< each bin on its own; the variance of counts is their expectation
  covariance  ///< Gaussian, with the correlations of the statistic's covariance if it has one
};

}  // namespace knode
