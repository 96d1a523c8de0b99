#pragma once

// Joins the descriptions of a graph's nodes into one expression.

#include <knode/fusion/detail/group.hpp>
#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// Throws unless the description fits its node.
void check_description(const Node& node, const Description& description);

/// Returns, for each node, whether it is inlined. An inlined node is not stored, and the nodes that
/// use it compute it themselves. The choice depends only on the graph and its shapes.
std::vector<bool> choose_inlined(const Graph& graph);

/// Returns the group that ends in `root`, which must have a description. The group absorbs as many
/// of the `inlined` nodes before the root as it has room for. If it absorbs none, it has the root's
/// inputs, in their order.
fusion::Group inline_group(const Graph& graph, int root, const std::vector<bool>& inlined,
                           const std::vector<bool>& varies);

}  // namespace knode::detail::graph
