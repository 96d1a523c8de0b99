#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

enum class PoissonForm {
  full,  ///< 2 sum(mu - n ln mu + ln n!)
  ratio  ///< 2 sum(mu - n + n ln(n / mu))
};

/// -2 ln L of the counts n for the expectation mu, as a scalar. A negative mu or n, or mu = 0
/// where n is not, is a fault.
void poisson(const Context& context, const ConstArrayRef& mu, const ConstArrayRef& n,
             const ArrayRef& out, PoissonForm form = PoissonForm::full);

/// The part that depends on n alone is a node of its own, and so is computed once.
Value poisson(const Value& mu, const Value& n, PoissonForm form = PoissonForm::full);

namespace detail::statistics {
void add_poisson_op(Registry& registry);
}

}  // namespace knode
