#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

enum class PoissonForm {
  full,  ///< 2 sum(mu - n ln mu + ln n!)
  ratio  ///< 2 sum(mu - n + n ln(n / mu))
};

enum class NegativeExpectation {
  refused,
  /// A bin without counts may have a negative mu, and adds 2 mu as in HistFactory. A fit that ends
  /// there gives a warning. The term 2 mu has no lower bound, so the fits of toys add 10 mu^2 where
  /// mu is negative.
  allowed_if_empty
};

/// Writes -2 ln L of the counts n for the expectation mu to the scalar `out`. A bin is a fault if
/// its mu or its n is negative, or if its mu is 0 and its n is not.
void poisson(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
             const ArrayRef& out, PoissonForm form = PoissonForm::full);

/// These two add the same statistic to the graph, and tell toys how to draw its counts. The part
/// that depends on n alone is a node of its own, and so is computed only once.
Value poisson(const Value& mu, const Value& n, PoissonForm form = PoissonForm::full);
Value poisson(const Value& mu, const Value& n, PoissonForm form, NegativeExpectation negative);

/// Returns a constraint on `factors`: the full form of `poisson` for auxiliary counts, whose
/// expectations are the factors times `tau`. By default the counts equal tau, which makes 1 the
/// most likely factor and 1 / sqrt(tau) its error. If the factors are parameters, their pulls refer
/// to this constraint.
Value poisson_constraint(const Value& factors, const Value& tau, const Value& counts = {});

namespace detail::statistics {
void add_poisson_ops(Registry& registry);
}

}  // namespace knode
