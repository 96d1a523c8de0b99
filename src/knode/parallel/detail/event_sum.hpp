#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

#include <span>

namespace knode::detail::parallel {

/// The destination of a sum, and whether the sum is added to what is already there.
struct Total {
  ArrayRef scalar;
  bool adds = false;
};

/// Adds up one array for each of the totals. The arrays lie one after another at `terms`, and each
/// has `count` numbers for each batch entry. With `all_ranks`, the terms of the other ranks are
/// included. The bits of a total depend neither on the order of its terms nor on which rank has
/// which of them.
void add_up_exactly(const Context& context, const double* terms, Index count,
                    std::span<const Total> totals, bool all_ranks);

}  // namespace knode::detail::parallel
