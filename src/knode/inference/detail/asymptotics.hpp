#pragma once

// The asymptotic formulas of Cowan, Cranmer, Gross and Vitells (arXiv:1007.1727).

#include <knode/inference/hypothesis_test.hpp>

namespace knode::detail::inference {

/// For each element of an ExpectedBand, the number of standard deviations by which the best value
/// lies above the null value.
inline constexpr ExpectedBand band_sigmas{-2, -1, 0, 1, 2};

/// These return the probability that a standard normal number is above x, and its logarithm. The
/// logarithm does not underflow.
double normal_tail(double x);
double log_normal_tail(double x);
/// Returns the x whose normal_tail is this probability.
double normal_tail_inverse(double probability);

/// Returns ln CLs for a best value that lies `sigmas` standard deviations above the null value, and
/// a tested value that lies `separation` standard deviations above the null value.
double log_cls(double sigmas, double separation);
/// Returns the `sigmas` of log_cls for the real data, from the two statistics of a point.
/// `is_bounded` says that the best value could not go below the null value.
double observed_sigmas(const ClsPoint& point, bool is_bounded);
/// Fills in the probabilities of a point whose two statistics are already set.
void apply_asymptotic_formulas(ClsPoint& point, bool is_bounded);

}  // namespace knode::detail::inference
