#pragma once

#include <knode/graph/graph.hpp>

#include <iosfwd>

namespace knode {

/// Writes the graph in Graphviz's dot language, with the shape of each node's result.
void write_graphviz(std::ostream& stream, const Graph& graph);

}  // namespace knode
