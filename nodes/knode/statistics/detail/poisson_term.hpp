#pragma once

#include <knode/statistics/poisson.hpp>

namespace knode::detail::statistics {

/// The node of `poisson`, of which toys have not been told yet. With a `stiffness`, a bin without
/// counts may expect less than 0, and then adds that scalar times the square of its expectation.
Value poisson_term(const std::string& op, const Value& mu, const Value& n, PoissonForm form,
                   const Value& stiffness = {});

}  // namespace knode::detail::statistics
