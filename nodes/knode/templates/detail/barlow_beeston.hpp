#pragma once

// A per-bin factor acts on one bin alone, so its best value for any values of the other parameters
// solves a quadratic equation. Such a factor then needs no parameter (Barlow and Beeston, Comput.
// Phys. Commun. 77 (1993) 219, in the form with one factor for each bin).

#include <knode/statistics/detail/poisson_term.hpp>
#include <knode/workspace/detail/specification.hpp>

namespace knode::detail::templates {

/// Returns, for each channel, the position of the set whose factors are solved for, or -1. That set
/// is the channel's staterror, or else its shapesys with the largest errors. A set is not chosen if
/// it is `kept`, if all its elements are fixed, or if it also acts in another channel.
std::vector<Index> sets_to_solve(const workspace::Specification& specification,
                                 const std::vector<bool>& kept);

/// The likelihood of all bins with those factors at their best values. Each vector has an element
/// for each bin.
struct SolvedBins {
  /// The terms of the bins and of the factors' constraints, without the Gaussian normalisations.
  Value statistic;
  Value expected;
  /// The solved factors and their declared values. Both are 1 in a bin without such a factor.
  Value factors, declared_factors;
  /// What the factors add to the variance of the expectation, before and after the fit.
  Value prefit_variance, postfit_variance;
};

/// Adds that likelihood to the graph. The expectation of a bin is `rest` plus its factor times
/// `scaled`. `sets` is the result of sets_to_solve.
SolvedBins solve_bins(const workspace::Specification& specification, const std::vector<Index>& sets,
                      const Value& rest, const Value& scaled, const Value& data,
                      const statistics::BinNames& names);

}  // namespace knode::detail::templates
