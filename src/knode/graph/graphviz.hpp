#pragma once

#include <knode/graph/graph.hpp>

#include <iosfwd>

namespace knode {

/// Writes the graph in Graphviz's dot language, with the shape of each node's result. Nodes that
/// are fused into one kernel share a dashed frame.
void write_graphviz(std::ostream& stream, const Graph& graph);

}  // namespace knode
