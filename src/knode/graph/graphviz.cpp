#include <knode/core/detail/text.hpp>
#include <knode/graph/graphviz.hpp>

#include <ostream>

namespace knode {
namespace {

using detail::graph::Vertex;

std::string escaped(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (c == '"' || c == '\\') result += '\\';
    if (c == '&') {
      result += "&amp;";  // dot expands HTML entities even in plain labels
    } else {
      result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return result;
}

std::string label(const Vertex& vertex) {
  const Shape& shape = vertex.node.outputs.front();
  if (vertex.name.empty() && vertex.kind == Vertex::Kind::input && shape.rank() == 0) {
    return detail::text(vertex.data[0]);
  }
  return detail::text(escaped(vertex.name), vertex.name.empty() ? "" : "\\n",
                      escaped(vertex.node.op), ' ', shape);
}

const char* outline(const Vertex& vertex) {
  if (vertex.kind == Vertex::Kind::parameter) return "ellipse";
  return vertex.node.inputs.empty() ? "note" : "box";
}

}  // namespace

void write_graphviz(std::ostream& stream, const Graph& graph) {
  stream << "digraph knode {\n  rankdir=LR;\n";
  for (int n = 0; n < graph.size(); ++n) {
    const Vertex& vertex = graph.vertex(n);
    stream << "  n" << n << " [shape=" << outline(vertex) << ", label=\"" << label(vertex)
           << "\"];\n";
    for (const Value& input : vertex.node.inputs) {
      stream << "  n" << input.node() << " -> n" << n << ";\n";
    }
  }
  if (!graph.terms().empty()) stream << "  objective [shape=doubleoctagon];\n";
  for (const detail::graph::Term& term : graph.terms()) {
    stream << "  n" << term.value.node() << " -> objective;\n";
  }
  stream << "}\n";
}

}  // namespace knode
