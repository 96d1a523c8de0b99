#include <knode/core/detail/contraction.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/detail/engine.hpp>

#include <algorithm>
#include <chrono>

namespace knode::detail::graph {

using Kind = Vertex::Kind;

Engine::Engine(const ExecutionSpace& space, const Graph& graph, const std::vector<Value>& varying,
               bool gradient, Index capacity, bool time_nodes)
    : space_(space),
      graph_(graph),
      storage_(graph, varying, gradient, capacity),
      status_(space, capacity),
      time_nodes_(time_nodes),
      frames_(graph.size()),
      stale_(graph.size(), true),
      any_change_(true),
      parameters_changed_(graph.parameters().size() > 0),
      usage_(graph.size()) {
  for (int n = 0; n < graph.size(); ++n) {
    if (graph.vertex(n).kind != Kind::computed) continue;
    const Node& node = graph.vertex(n).node;
    computed_nodes_.push_back(n);
    storage_.bind(n, frames_[n]);
    if (node.prepare) frames_[n].state = node.prepare(space, frames_[n]);
    step(n, node.forward);
    if (!storage_.layout().adjoint(n, 0)) continue;
    backward_nodes_.push_back(n);
    backward(n);
  }
  std::ranges::reverse(backward_nodes_);
  workspace_.memory = Buffer("knode::graph::workspace", workspace_.peak);
  workspace_.measuring = false;
}

void Engine::resize(Index entries) {
  if (entries == storage_.entries()) return;
  storage_.resize(entries);
  for (const int n : computed_nodes_) storage_.bind(n, frames_[n]);
  for (int n = 0; n < std::ssize(stale_); ++n) {
    if (storage_.layout().varies(n)) changed(n);
  }
}

void Engine::changed(int node) {
  stale_[node] = any_change_ = true;
  parameters_changed_ |= graph_.vertex(node).kind == Kind::parameter;
}

void Engine::set_weighting(Weighting weighting) {
  weighting_ = weighting;
  for (const int n : computed_nodes_) {
    frames_[n].weighting = weighting;
    if (graph_.vertex(n).node.weighted) changed(n);
  }
}

void Engine::spread_changes() {
  if (!any_change_) return;
  any_change_ = false;
  const int size = static_cast<int>(stale_.size());
  for (int n = 0; n < size; ++n) {
    const Node& node = graph_.vertex(n).node;
    for (const Value& input : node.inputs) {
      if (stale_[input.node()]) stale_[n] = true;
    }
    for (const int k : node.constant_inputs) {
      if (k < std::ssize(node.inputs) && stale_[node.inputs[k].node()])
        ++frames_[n].constants_revision;
    }
  }
  for (int n = 0; n < size; ++n) {
    if (graph_.vertex(n).kind != Kind::computed) stale_[n] = false;
  }
}

void Engine::step(int node, const Node::Step& step) {
  Context context(space_, status_);
  context.workspace_ = &workspace_;
  context.node_ = node;
  if (!time_nodes_ || context.dry_run()) return step(context, frames_[node]);
  fence(space_);
  const auto start = std::chrono::steady_clock::now();
  step(context, frames_[node]);
  fence(space_);
  usage_[node].seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Engine::backward(int n) {
  step(n, [&](const Context& context, const Frame& frame) {
    const Node& node = graph_.vertex(n).node;
    node.backward(context, frame);
    for (int k = 0; k < std::ssize(node.inputs); ++k) {
      if (!storage_.layout().spare_adjoint(n, k)) continue;
      const ArrayRef& spare = frame.in_adjoint[k];
      contract(
          "knode::graph::merge_adjoints", context,
          broadcast_contraction(spare.shape, spare, {}, storage_.adjoint(node.inputs[k]), true));
    }
  });
}

void Engine::launch(const Plan& plan) {
  const bool gradient = plan.result == Result::gradient;
  transfer(space_, AnnouncedCopy::Direction::up, storage_.uploads(plan.upload, gradient));
  for (const int n : plan.nodes) step(n, graph_.vertex(n).node.forward);
  if (gradient) std::ranges::for_each(backward_nodes_, [&](int n) { backward(n); });
  if (!plan.download) return;
  transfer(space_, AnnouncedCopy::Direction::down,
           storage_.downloads(status_.words(), plan.result != Result::status, gradient));
}

void Engine::make_plan(const std::vector<bool>& needed, Result result, bool transfers) {
  spread_changes();
  plan_.entries = storage_.entries();
  plan_.upload = transfers && parameters_changed_;
  plan_.download = transfers;
  plan_.result = result;
  plan_.nodes.clear();
  for (const int n : computed_nodes_) {
    const bool follows = result == Result::gradient && storage_.layout().adjoint(n, 0);
    frames_[n].backward_follows = follows;
    if (needed[n] && (stale_[n] || (follows && graph_.vertex(n).node.one_pass)))
      plan_.nodes.push_back(n);
  }
}

void Engine::follow_plan() {
  const auto backward_nodes =
      std::span(backward_nodes_)
          .first(plan_.result == Result::gradient ? backward_nodes_.size() : 0);
  const auto replayable = [&](int n) { return graph_.vertex(n).node.replayable; };
  const bool can_replay = weighting_ == Weighting::likelihood && !parallel::share_clock.running &&
                          std::ranges::all_of(plan_.nodes, replayable) &&
                          std::ranges::all_of(backward_nodes, replayable);
  if (can_replay && on_gpu && !time_nodes_) {
    constexpr std::size_t most_plans = 256;
    if (replayed_.size() >= most_plans) replayed_.clear();
    replays_ += replayed_[plan_].run(space_, [this] { launch(plan_); }) ? 1 : 0;
  } else {
    launch(plan_);
  }
  for (const int n : plan_.nodes) ++usage_[n].forward_runs;
  for (const int n : backward_nodes) ++usage_[n].backward_runs;
}

void Engine::run_on_device(const std::vector<bool>& needed, Result result) {
  make_plan(needed, result, false);
  follow_plan();
}

std::vector<Fault> Engine::run(const std::vector<bool>& needed, std::span<const double> parameters,
                               Result result) {
  make_plan(needed, result, true);
  if (result == Result::status && !plan_.upload && plan_.nodes.empty()) return {};
  if (plan_.upload) storage_.stage(parameters);
  follow_plan();
  fence(space_);
  parameters_changed_ = false;

  std::vector<Fault> faults;
  int first_faulty = graph_.size();
  for (Index entry = 0; entry < storage_.entries(); ++entry) {
    if (auto fault = status_.decode(storage_.status_words(), entry)) {
      first_faulty = std::min(first_faulty, fault->node);
      if (const auto& explain = graph_.vertex(fault->node).node.explain) explain(*fault);
      fault->message = graph_.describe(fault->node) + ": " + fault->message;
      faults.push_back(std::move(*fault));
    }
  }
  // A fault may hide others behind it. Those nodes stay out of date, and so report again.
  for (const int n : plan_.nodes) stale_[n] = n >= first_faulty;
  return faults;
}

}  // namespace knode::detail::graph
