#pragma once

// Joins the descriptions of a graph's nodes into one expression.

#include <knode/fusion/detail/group.hpp>
#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// Throws unless the description fits its node.
void check_description(const Node& node, const Description& description);

/// For each node, whether those that use it should compute it themselves, so that it is not stored.
/// That is decided from the graph and its shapes alone.
std::vector<bool> choose_inlined(const Graph& graph);

/// The group of a described node. It takes in those of the `inlined` nodes before it that it has
/// room for. If it takes in none, the group has the root's inputs, in their order.
fusion::Group inline_group(const Graph& graph, int root, const std::vector<bool>& inlined,
                           const std::vector<bool>& varies);

}  // namespace knode::detail::graph
