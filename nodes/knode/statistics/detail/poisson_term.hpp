#pragma once

#include <knode/statistics/poisson.hpp>

namespace knode::detail::statistics {

/// Returns the words that follow the number of a bin in a message.
using BinNames = std::function<std::string(Index)>;

/// The node of `poisson`, of which toys have not been told yet. With a `stiffness`, a bin without
/// counts may expect less than 0, and then adds that scalar times the square of its expectation.
Value poisson_term(const std::string& op, const Value& mu, const Value& n, PoissonForm form,
                   const Value& stiffness = {}, const BinNames& names = {});

}  // namespace knode::detail::statistics
