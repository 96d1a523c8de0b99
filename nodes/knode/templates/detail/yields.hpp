#pragma once

#include <knode/graph/graph.hpp>
#include <knode/templates/detail/yield_tables.hpp>

#include <memory>

namespace knode::detail::templates {

/// Returns a vector of `size` sums of the cells' yields, in which cell c adds to the element
/// targets[c]. `parameters` is the vector that the tables refer to.
Value yields(const Value& parameters, const std::shared_ptr<const YieldTables>& tables,
             const std::vector<int>& targets, Index size);

}  // namespace knode::detail::templates
