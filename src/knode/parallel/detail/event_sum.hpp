#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

#include <span>

namespace knode::detail::parallel {

/// Where a sum goes.
struct Total {
  ArrayRef scalar;
  bool adds = false;
};

/// Adds up each of the arrays that lie one after another at `terms`, and with `all_ranks` those of
/// the other ranks too. An array has `count` numbers for each batch entry. The bits of a total do
/// not depend on the order of its terms, nor on which rank has which of them.
void add_up_exactly(const Context& context, const double* terms, Index count,
                    std::span<const Total> totals, bool all_ranks);

}  // namespace knode::detail::parallel
