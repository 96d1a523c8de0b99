#pragma once

// Sums of (mu - n)^2 / variance for an expectation mu and data n, as scalars.

#include <knode/graph/registry.hpp>

namespace knode {

enum class Variance {
  pearson,  ///< mu
  neyman,   ///< n; an empty bin is a fault
  cnp       ///< 3 / (1 / n + 2 / mu); an empty bin gives the Poisson term 2 mu
};

void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          Variance variance, const ArrayRef& out);
/// `variance` is a scalar or has an element for each bin.
void chi2(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
          const ConstArrayRef& variance, const ArrayRef& out);

Value chi2(const Value& mu, const Value& n, Variance variance);
Value chi2(const Value& mu, const Value& n, const Operand& variance);
/// (mu - n)^T V^-1 (mu - n), with the bins in row-major order. Only V's lower triangle is read.
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance);
/// The same with a variance added to V's diagonal.
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           Variance variance);
Value chi2_with_covariance(const Value& mu, const Value& n, const Value& covariance,
                           const Operand& variance);

namespace detail::statistics {
void add_chi2_op(Registry& registry);
}

}  // namespace knode
