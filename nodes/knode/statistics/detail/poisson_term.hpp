#pragma once

#include <knode/statistics/poisson.hpp>

namespace knode::detail::statistics {

/// Returns the words that follow the number of a bin in a message.
using BinNames = std::function<std::string(Index)>;

/// Adds the node of `poisson`, but does not tell toys about it. If the scalar `stiffness` is given,
/// a bin without counts may have a negative expectation. Such a bin then also adds the stiffness
/// times the square of its expectation.
Value poisson_term(const std::string& op, const Value& mu, const Value& n, PoissonForm form,
                   const Value& stiffness = {}, const BinNames& names = {});

}  // namespace knode::detail::statistics
