#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

enum class PoissonForm {
  full,  ///< 2 sum(mu - n ln mu + ln n!)
  ratio  ///< 2 sum(mu - n + n ln(n / mu))
};

enum class NegativeExpectation {
  refused,
  /// In a bin without counts it adds 2 mu, as in HistFactory. A fit that ends there is warned of.
  /// That term has no lower bound, so the fits of toys add 10 mu^2 where mu is negative.
  allowed_if_empty
};

/// -2 ln L of the counts n for the expectation mu, as a scalar. A negative mu or n, or mu = 0
/// where n is not, is a fault.
void poisson(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
             const ArrayRef& out, PoissonForm form = PoissonForm::full);

/// The part that depends on n alone is a node of its own, and so is computed once.
Value poisson(const Value& mu, const Value& n, PoissonForm form = PoissonForm::full);
Value poisson(const Value& mu, const Value& n, PoissonForm form, NegativeExpectation negative);

/// Constrains factors by auxiliary counts, whose expectations are the factors times `tau`. It is
/// the full form of `poisson`. The counts are tau unless they are given, which makes 1 the
/// likeliest factor and 1 / sqrt(tau) its error. Factors that are parameters get their pulls from
/// that.
Value poisson_constraint(const Value& factors, const Value& tau, const Value& counts = {});

namespace detail::statistics {
void add_poisson_ops(Registry& registry);
}

}  // namespace knode
