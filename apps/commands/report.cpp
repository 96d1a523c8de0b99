#include "job_command.hpp"

#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <iostream>

namespace knode::app {
namespace {

std::string kernel_note(const Graph& graph, const NodeUsage& usage) {
  if (usage.fused_into < 0) return usage.compiled ? "  compiled" : "";
  const detail::graph::Vertex& last = graph.vertex(usage.fused_into);
  return "  fused into " + (last.name.empty() ? last.node.op : last.name);
}

}  // namespace

void print_array(const std::string& label, const Shape& shape, std::span<const double> values) {
  const std::size_t shown = std::min(values.size(), shown_values);
  std::cout << label << (shape.rank() > 0 ? detail::text(' ', shape) : "") << " =";
  for (const double value : values.first(shown)) std::cout << fmt::format(" {:.15g}", value);
  std::cout << (shape.size() > static_cast<Index>(shown) ? " ...\n" : "\n");
}

void print_report(const Evaluator& evaluator, const Activity& activity) {
  const Graph& graph = evaluator.graph();
  std::size_t width = 20;
  for (int n = 0; n < graph.size(); ++n) width = std::max(width, graph.vertex(n).name.size());
  std::cout << fmt::format("\n{:<{}} {:<18} {:>8} {:>8} {:>10}  {}\n", "node", width, "op",
                           "forward", "backward", "ms", "kernel");
  for (int n = 0; n < graph.size(); ++n) {
    const detail::graph::Vertex& vertex = graph.vertex(n);
    const NodeUsage& usage = evaluator.usage()[n];
    if (vertex.kind != detail::graph::Vertex::Kind::computed) continue;
    std::cout << fmt::format("{:<{}} {:<18} {:>8} {:>8} {:>10.3f}{}\n", vertex.name, width,
                             vertex.node.op, usage.forward_runs, usage.backward_runs,
                             1e3 * usage.seconds, kernel_note(graph, usage));
  }
  print_activity(activity);
}

void print_activity(const Activity& activity) {
  using Kind = Event::Kind;
  std::cout << fmt::format("\n{:<12} {:>8}\n", "launches", activity.count(Kind::launch));
  for (const auto& [label, kind] : {std::pair{"uploads", Kind::upload},
                                    {"downloads", Kind::download},
                                    {"allocations", Kind::allocation}}) {
    std::cout << fmt::format("{:<12} {:>8} {:>12} bytes\n", label, activity.count(kind),
                             activity.bytes(kind));
  }
}

}  // namespace knode::app
