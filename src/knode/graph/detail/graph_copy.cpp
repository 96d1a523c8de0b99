#include <knode/graph/detail/graph_copy.hpp>

namespace knode::detail::graph {

GraphCopy::GraphCopy(const Graph& source) : source_(source), graph_(source.split()) {
  graph_.parameters_ = source.parameters();
  for (Parameter& parameter : graph_.parameters_.list_) {
    const std::string& name = source.vertex(parameter.node).name;
    if (!graph_.contains(name)) (*this)(source[name]).named(name);
    parameter.node = graph_[name].node();
  }
}

void GraphCopy::set_parameters(std::span<const double> values) {
  for (std::size_t p = 0; p < values.size(); ++p) graph_.parameters_.list_[p].value = values[p];
}

bool GraphCopy::has(const Value& original) const {
  return copies_.contains({original.node(), original.port()});
}

void GraphCopy::replace(const Value& original, const Value& substitute) {
  copies_[{original.node(), original.port()}] = substitute;
}

Value GraphCopy::operator()(const Value& original) {
  std::vector<bool> needed(original.node() + 1);
  needed.back() = !has(original);
  for (int n = original.node(); n >= 0; --n) {
    if (!needed[n]) continue;
    for (const Value& input : source_.vertex(n).node.inputs) {
      if (!has(input)) needed[input.node()] = true;
    }
  }
  for (int n = 0; n <= original.node(); ++n) {
    if (needed[n]) copy(n);
  }
  return copies_.at({original.node(), original.port()});
}

void GraphCopy::copy_objective() {
  for (const Term& term : source_.terms())
    graph_.terms_.push_back({(*this)(term.value), term.weight});
}

void GraphCopy::copy(int node) {
  Vertex vertex = source_.vertex(node);
  for (Value& input : vertex.node.inputs) input = copies_.at({input.node(), input.port()});
  const int ports = static_cast<int>(vertex.node.outputs.size());
  const Value first = graph_.push(std::move(vertex));
  for (int port = 0; port < ports; ++port) copies_.try_emplace({node, port}, first.with_port(port));
}

}  // namespace knode::detail::graph
