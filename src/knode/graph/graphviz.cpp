#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/schedule.hpp>
#include <knode/graph/detail/traversal.hpp>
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

// Draws a frame around each fused group. A node that several groups compute is drawn in the first
// of them, and the groups of the objective come first.
void write_groups(std::ostream& stream, const Graph& graph) {
  using detail::graph::Schedule;
  Schedule schedule(graph, {}, Schedule::Fusion::groups);
  std::vector<bool> is_drawn(graph.size());
  for (const auto& targets : {detail::graph::term_values(graph), detail::graph::leaves(graph)}) {
    for (const int step : schedule.steps_for(targets)) {
      const std::vector<int>& members = schedule[step].members;
      if (members.size() < 2 || is_drawn[step]) continue;
      stream << "  subgraph cluster_" << step << " { label=\"fused\"; style=dashed;";
      for (const int member : members) {
        if (!is_drawn[member]) stream << " n" << member << ';';
        is_drawn[member] = true;
      }
      stream << " }\n";
    }
  }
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
  write_groups(stream, graph);
  if (!graph.terms().empty()) stream << "  objective [shape=doubleoctagon];\n";
  for (const detail::graph::Term& term : graph.terms()) {
    stream << "  n" << term.value.node() << " -> objective;\n";
  }
  stream << "}\n";
}

}  // namespace knode
