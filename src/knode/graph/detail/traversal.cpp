#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <set>

namespace knode::detail::graph {

using Kind = Vertex::Kind;

std::vector<bool> ancestors(const Graph& graph, const std::vector<Value>& targets) {
  std::vector<bool> needed(graph.size());
  for (const Value& target : targets) needed[target.node()] = true;
  for (int n = graph.size() - 1; n >= 0; --n) {
    if (!needed[n]) continue;
    for (const Value& input : graph.vertex(n).node.inputs) needed[input.node()] = true;
  }
  return needed;
}

bool depends_on_free_parameters(const Value& value) {
  const std::vector<bool> needed = ancestors(value.graph(), {value});
  return std::ranges::any_of(value.graph().parameters(),
                             [&](const Parameter& p) { return !p.fixed && needed[p.node]; });
}

std::vector<bool> kinked_sources(const Graph& graph) {
  const std::vector<bool> needed = ancestors(graph, term_values(graph));
  std::vector<Value> inputs;
  for (int n = 0; n < graph.size(); ++n) {
    const Node& node = graph.vertex(n).node;
    for (const int k : node.kinked_inputs) {
      if (needed[n]) inputs.push_back(node.inputs[k]);
    }
  }
  return ancestors(graph, inputs);
}

bool has_kinks(const Graph& graph) {
  const std::vector<bool> kinked = kinked_sources(graph);
  return std::ranges::any_of(graph.parameters(),
                             [&](const Parameter& p) { return !p.fixed && kinked[p.node]; });
}

std::vector<int> weighted_nodes(const Graph& graph) {
  const std::vector<bool> used = ancestors(graph, term_values(graph));
  std::vector<int> nodes;
  for (int n = 0; n < graph.size(); ++n) {
    if (used[n] && graph.vertex(n).node.weighted) nodes.push_back(n);
  }
  return nodes;
}

std::vector<Value> parameter_values(const Graph& graph, std::span<const Index> positions) {
  std::set<int> nodes;
  for (const Index p : positions) nodes.insert(graph.parameters()[p].node);
  std::vector<Value> values;
  values.reserve(nodes.size());
  for (const int node : nodes) values.push_back(graph[graph.vertex(node).name]);
  return values;
}

std::vector<Value> term_values(const Graph& graph) {
  std::vector<Value> values;
  for (const Term& term : graph.terms()) values.push_back(term.value);
  return values;
}

std::vector<Value> leaves(const Graph& graph) {
  std::vector<bool> is_used(graph.size());
  std::vector<Value> values;
  for (int n = graph.size() - 1; n >= 0; --n) {
    for (const Value& input : graph.vertex(n).node.inputs) is_used[input.node()] = true;
    // A Value can add nodes to its graph, but no caller does that with these values.
    if (!is_used[n]) values.push_back(const_cast<Graph&>(graph).value(n));
  }
  return values;
}

Value storage_of(Value value) {
  while (value.graph().vertex(value.node()).kind == Kind::view) {
    value = value.graph().vertex(value.node()).node.inputs.front();
  }
  return value;
}

}  // namespace knode::detail::graph
