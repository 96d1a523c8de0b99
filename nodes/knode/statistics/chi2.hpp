#pragma once

// The chi-square of data n for an expectation mu. Each function gives the sum of
// (mu - n)^2 / variance over all bins, or its form with a covariance matrix, as a scalar.

#include <knode/graph/registry.hpp>

namespace knode {

/// The ways to compute the variance of a count from the expectation and the data.
enum class Variance {
  pearson,  ///< mu
  neyman,   ///< n; an empty bin is a fault
  cnp       ///< 3 / (1 / n + 2 / mu); an empty bin gives the Poisson term 2 mu
};

/// These two compute the chi-square of arrays, and write it to `out`.
void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          Variance variance, const ArrayRef& out);
/// `variance` is a scalar or has an element for each bin.
void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          const ConstArrayRef& variance, const ArrayRef& out);

/// These two add the chi-square to the graph, and tell toys how to draw its data.
Value chi2(const Value& mu, const Value& n, Variance variance);
Value chi2(const Value& mu, const Value& n, const Operand& variance);
/// Adds (mu - n)^T V^-1 (mu - n) for the covariance V to the graph. The bins are in row-major
/// order, and only the lower triangle of V is read.
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance);
/// These two do the same, with a variance added to the diagonal of V.
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           Variance variance);
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           const Operand& variance);

namespace detail::statistics {
void add_chi2_op(Registry& registry);
}

}  // namespace knode
