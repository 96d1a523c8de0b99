#include <knode/graph/detail/blinding.hpp>

#include <algorithm>
#include <cstdint>

namespace knode::detail::graph {
namespace {

// Returns the value's ancestors, without the indices by which nodes such as `take` pick elements.
std::vector<bool> sources_of(const Value& value) {
  std::vector<bool> used(value.graph().size());
  used[value.node()] = true;
  for (int n = value.node(); n >= 0; --n) {
    const Node& node = value.graph().vertex(n).node;
    for (int k = 0; used[n] && k < std::ssize(node.inputs); ++k) {
      const bool is_index = node.adds_elements && std::ranges::count(node.constant_inputs, k) > 0;
      if (!is_index) used[node.inputs[k].node()] = true;
    }
  }
  return used;
}

}  // namespace

double blinding_offset(const Parameter& parameter) {
  if (!parameter.blind) return 0;
  // FNV-1a of the phrase and the name, and then the finaliser of SplitMix64.
  std::uint64_t bits = 0xcbf29ce484222325;
  for (const unsigned char letter : parameter.blind->phrase + '\n' + parameter.name)
    bits = (bits ^ letter) * 0x100000001b3;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  bits ^= bits >> 31;
  const double size = 0.1 + 0.9 * static_cast<double>(bits >> 11) * 0x1p-53;
  return parameter.blind->scale * (bits % 2 == 0 ? size : -size);
}

bool reveals_blind_parameter(const Value& value) {
  const Graph& graph = value.graph();
  const std::vector<bool> used = sources_of(value);
  const auto is_used = [&](const Parameter& p) { return p.blind && !p.fixed && used[p.node]; };
  if (std::ranges::none_of(graph.parameters(), is_used)) return false;
  for (int n = 0; n <= value.node(); ++n) {
    const Vertex& vertex = graph.vertex(n);
    const bool is_data = vertex.node.inputs.empty() && vertex.kind != Vertex::Kind::parameter;
    if (used[n] && is_data && vertex.node.outputs[0].size() > 1) return false;
  }
  return std::ranges::none_of(graph.observations(), [&](const Observation& observation) {
    return used[observation.statistic.node()];
  });
}

}  // namespace knode::detail::graph
