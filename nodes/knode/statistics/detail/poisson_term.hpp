#pragma once

#include <knode/statistics/poisson.hpp>

namespace knode::detail::statistics {

/// The node of `poisson`, of which toys have not been told yet.
Value poisson_term(const std::string& op, const Value& mu, const Value& n, PoissonForm form,
                   NegativeExpectation negative);

}  // namespace knode::detail::statistics
