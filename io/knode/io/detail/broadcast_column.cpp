#include <knode/core/detail/text.hpp>
#include <knode/io/detail/broadcast_column.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

// Returns the name of the file input from which a value has its shape, or an empty name.
std::string stored_origin(const Graph& graph, Value value, const std::set<std::string>& stored) {
  while (!stored.contains(graph.vertex(value.node()).name)) {
    const std::vector<Value>& inputs = graph.vertex(value.node()).node.inputs;
    const auto same = std::ranges::find(inputs, value.shape(), &Value::shape);
    if (same == inputs.end()) return "";
    value = *same;
  }
  return graph.vertex(value.node()).name;
}

}  // namespace

std::optional<std::string> broadcast_column(const Graph& graph, const Value& value,
                                            const std::set<std::string>& stored) {
  const Node& node = graph.vertex(value.node()).node;
  const Shape& result = node.outputs.front();
  if (result.rank() != 2 || result[0] != result[1] || result[0] < 2) return std::nullopt;
  const Index n = result[0];
  if (std::ranges::count(node.inputs, Shape{n}, &Value::shape) == 0 ||
      std::ranges::count(node.inputs, result, &Value::shape) > 0) {
    return std::nullopt;
  }
  for (const Value& input : node.inputs) {
    const std::string name = stored_origin(graph, input, stored);
    if (input.shape() != Shape{n, 1} || name.empty()) continue;
    return knode::detail::text("spreads the column ", input.shape(), " of '", name,
                               "' against a vector, to ", result, "; 'reshape' makes it a vector");
  }
  return std::nullopt;
}

}  // namespace knode::io::detail
