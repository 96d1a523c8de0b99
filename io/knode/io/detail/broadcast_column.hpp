#pragma once

#include <knode/graph/graph.hpp>

#include <optional>
#include <set>
#include <string>

namespace knode::io::detail {

/// Returns a warning if the node of this value broadcasts a column [n, 1] from a file against a
/// vector [n]. NumPy's rule is right for an outer product, but such a column is more often meant as
/// a vector. `stored` has the names of the inputs that come from files.
std::optional<std::string> broadcast_column(const Graph& graph, const Value& value,
                                            const std::set<std::string>& stored);

}  // namespace knode::io::detail
