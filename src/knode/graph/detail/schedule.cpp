#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/inlining.hpp>
#include <knode/graph/detail/schedule.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace knode::detail::graph {

using Kind = Vertex::Kind;

Schedule::Schedule(const Graph& graph, const std::vector<Value>& varying, Fusion fusion)
    : graph_(graph),
      fusion_(fusion),
      inlined_(fusion == Fusion::none ? std::vector<bool>(graph.size()) : choose_inlined(graph)),
      varies_(graph.size()),
      lowered_(graph.size()) {
  for (const Value& value : varying) {
    graph.check_owns(value);
    const Kind kind = graph.vertex(value.node()).kind;
    require(kind == Kind::input || kind == Kind::parameter, graph.describe(value.node()),
            " cannot be made to vary: only a parameter or an input from the host can");
    varies_[value.node()] = true;
  }
  for (int n = 0; n < graph.size(); ++n) {
    const Vertex& vertex = graph.vertex(n);
    Step step{.node = n, .outputs = vertex.node.outputs, .varies = varies_[n]};
    step.depends_on_variables = step.varies && vertex.kind == Kind::parameter;
    for (const Value& input : vertex.node.inputs) {
      step.varies |= steps_[input.node()].varies;
      step.depends_on_variables |= steps_[input.node()].depends_on_variables;
    }
    varies_[n] = step.varies;
    steps_.push_back(std::move(step));
  }
}

bool Schedule::is_computed(int step) const {
  return graph_.vertex(steps_[step].node).kind == Kind::computed;
}

// A hoisted part has a lower number than the parts that it needs, so parts run in decreasing order.
bool Schedule::precedes(int a, int b) const {
  const auto key = [&](int step) {
    return std::tuple(steps_[step].node, step == steps_[step].node, -step);
  };
  return key(a) < key(b);
}

std::vector<int> Schedule::steps_for(const std::vector<Value>& targets) {
  std::vector<int> found, open;
  std::vector<bool> seen;
  for (const Value& target : targets) open.push_back(storage_of(target).node());
  while (!open.empty()) {
    const int step = open.back();
    open.pop_back();
    seen.resize(steps_.size());
    if (seen[step] || !is_computed(step)) continue;
    seen[step] = true;
    if (step == steps_[step].node && !lowered_[step]) lower(step);
    found.push_back(step);
    for (const Step::Input& input : steps_[step].inputs) open.push_back(input.step);
  }
  std::ranges::sort(found, [&](int a, int b) { return precedes(a, b); });
  return found;
}

void Schedule::lower(int n) {
  lowered_[n] = true;
  const Node& node = graph_.vertex(n).node;
  Step& step = steps_[n];
  step.members = {n};
  if (node.description) {
    fusion::Group group = inline_group(graph_, n, inlined_, varies_);
    if (group.members.size() > 1 || !node.forward) return connect(n, std::move(group));
    if (!node.backward) step.group = std::move(group);
  }
  step.own_forward = true;
  step.own_backward = !step.group;
  for (const Value& input : node.inputs) {
    const Value source = storage_of(input);
    step.inputs.push_back({source.node(), source.port(), input.shape()});
  }
}

void Schedule::connect(int step, fusion::Group group) {
  const int node = steps_[step].node;
  if (fusion_ == Fusion::full) {
    group = hoist(
        group, [&](const fusion::Group& part) { return add_part(node, part); },
        [&](double bytes) { return may_cache(bytes); });
  }
  for (const fusion::Group::Input& input : group.inputs)
    steps_[step].inputs.push_back({input.step, input.port, steps_[input.step].outputs[input.port]});
  std::set<int> members;
  if (step == node) members.insert(node);
  for (const fusion::Group::Member& member : group.members) {
    if (member.node != node) members.insert(member.node);
  }
  steps_[step].members.assign(members.begin(), members.end());
  steps_[step].group = std::move(group);
}

int Schedule::add_part(int node, const fusion::Group& part) {
  const int step = size();
  Step& added = steps_.emplace_back(Step{.node = node});
  added.outputs.assign(part.results.size(), {part.grid.size(part.axes)});
  for (const fusion::Group::Input& input : part.inputs) {
    added.varies |= input.varies;
    added.depends_on_variables |= steps_[input.step].depends_on_variables;
  }
  connect(step, part);
  return step;
}

// A term has the same bits whether it is cached or computed again, so the choice may depend on the
// available memory.
bool Schedule::may_cache(double bytes) {
  constexpr double always_available = 1 << 24, share_of_memory = 0.25;
  const double total = cached_bytes_ + bytes;
  if (bytes > 0 && total > always_available && total > share_of_memory * device_memory_bytes())
    return false;
  cached_bytes_ = total;
  return true;
}

}  // namespace knode::detail::graph
