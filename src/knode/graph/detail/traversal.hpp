#pragma once

// Queries about how the nodes of a graph depend on each other.

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// Returns, for each node, whether it is one of the targets or feeds one of them.
std::vector<bool> ancestors(const Graph& graph, const std::vector<Value>& targets);

bool depends_on_free_parameters(const Value& value);
/// Returns, for each node, whether it reaches the objective through one of a node's
/// `kinked_inputs`.
std::vector<bool> kinked_sources(const Graph& graph);
/// Returns whether a free parameter reaches the objective in that way.
bool has_kinks(const Graph& graph);

/// Returns the nodes of the objective whose events have weights.
std::vector<int> weighted_nodes(const Graph& graph);

/// Returns the parameters and arrays of parameters that hold these positions of Graph::parameters.
std::vector<Value> parameter_values(const Graph& graph, std::span<const Index> positions);

/// Returns the values of the objective's terms.
std::vector<Value> term_values(const Graph& graph);

/// Returns the first result of each node that no other node uses.
std::vector<Value> leaves(const Graph& graph);

/// Returns the value that owns this value's memory, which is the value itself unless it is a view.
Value storage_of(Value value);

}  // namespace knode::detail::graph
