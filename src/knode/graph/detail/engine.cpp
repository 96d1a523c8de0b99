#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/interruption.hpp>
#include <knode/core/runtime.hpp>
#include <knode/fusion/detail/group_runner.hpp>
#include <knode/graph/detail/engine.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <chrono>

namespace knode::detail::graph {
namespace {

// Runs `work` without launches. Returns whether a kernel has begun to compile.
template <class Work>
bool dry_run(Workspace& workspace, bool compiles_small, Work work) {
  const Index before = workspace.compiled_kernels;
  workspace.measuring = true;
  workspace.compiles_small = compiles_small;
  const std::shared_ptr<void> end(
      nullptr, [&](void*) { workspace.measuring = workspace.compiles_small = false; });
  work();
  return workspace.compiled_kernels > before;
}

}  // namespace

struct Runner : fusion::GroupRunner {
  using GroupRunner::GroupRunner;
};

Schedule schedule_for(const Graph& graph, const EvaluatorOptions& options) {
  return {graph, options.varying ? *options.varying : graph.free_parameters(),
          options.fuse ? Schedule::Fusion::full : Schedule::Fusion::none};
}

Engine::Engine(const ExecutionSpace& space, const Graph& graph, const EvaluatorOptions& options)
    : space_(space),
      graph_(graph),
      schedule_(schedule_for(graph, options)),
      storage_(schedule_, options.outputs, options.gradient, options.batch),
      status_(space, options.batch),
      workspace_{.compilation = options.compilation},
      time_nodes_(options.time_nodes),
      parameters_changed_(graph.parameters().size() > 0),
      usage_(graph.size()) {
  for (int n = 0; n < graph.size(); ++n) {
    if (!schedule_.is_computed(n)) sources_.push_back(n);
  }
  prepare(storage_.layout().steps());
  for (const int step : ready_steps_) {
    if (storage_.layout().adjoint(step, 0)) backward_steps_.push_back(step);
  }
  std::ranges::reverse(backward_steps_);
}

// A dry run of each step tells how much scratch memory they need.
void Engine::prepare(const std::vector<int>& steps) {
  states_.resize(schedule_.size());
  try {
    const bool is_compiling = dry_run(workspace_, false, [&] {
      for (const int step : steps) prepare(step);
    });
    // If one kernel has to be waited for, the small ones cost little more, since all are compiled
    // in parallel.
    if (is_compiling) compile_small_kernels(steps);
    if (workspace_.peak > workspace_.memory.size()) {
      fence(space_);
      replayed_.clear();
      workspace_.memory = Buffer("knode::graph::workspace", workspace_.peak);
    }
  } catch (...) {
    workspace_.peak = workspace_.memory.size();
    throw;
  }
  for (const int step : steps) {
    states_[step].is_ready = true;
    ready_steps_.push_back(step);
  }
  std::ranges::sort(ready_steps_, [&](int a, int b) { return schedule_.precedes(a, b); });
}

void Engine::prepare(int s) {
  const Step& step = schedule_[s];
  const Layout& layout = storage_.layout();
  State& state = states_[s] = {.frame = {.weighting = weighting_}};
  storage_.bind(s, state.frame);
  if (node_of(s).prepare) state.frame.state = node_of(s).prepare(space_, state.frame);
  if (step.group) {
    fusion::GroupRunner::Options options{!step.own_forward, !step.own_backward, layout.is_final(s)};
    for (const Step::Input& input : step.inputs) {
      const auto place = layout.adjoint(input.step, input.port);
      options.overwrites.push_back(place && place->region == Layout::written_adjoints);
    }
    options.tag_of = [this](int node, FaultMessages messages) {
      return status_.sink(node, 1, messages).tag;
    };
    state.runner = std::make_shared<Runner>(space_, *step.group, state.frame, options);
  }
  for (const int member : step.members) {
    if (member != step.node && usage_[member].fused_into < 0) usage_[member].fused_into = step.node;
  }
  forward(s);
  if (layout.adjoint(s, 0)) backward(s);
}

// An interpreted small kernel takes several times as long as its launch. This starts to compile the
// small kernels that run in each evaluation, and returns whether any of them was still interpreted.
bool Engine::compile_small_kernels(const std::vector<int>& steps) {
  return dry_run(workspace_, true, [&] {
    for (const int step : steps) {
      if (!states_[step].runner || !schedule_[step].varies) continue;
      if (!schedule_[step].own_forward) forward(step);
      if (storage_.layout().adjoint(step, 0)) backward(step);
    }
  });
}

std::vector<int> Engine::select(const std::vector<Value>& targets) {
  std::vector<Value> all = targets;
  const std::vector<bool> needed =
      watched_.empty() ? std::vector<bool>() : ancestors(graph_, targets);
  std::ranges::copy_if(watched_, std::back_inserter(all),
                       [&](const Value& v) { return needed[v.node()]; });
  std::vector<int> steps = schedule_.steps_for(all), fresh;
  std::ranges::copy_if(steps, std::back_inserter(fresh), [&](int step) {
    return step >= std::ssize(states_) || !states_[step].is_ready;
  });
  if (!fresh.empty()) {
    storage_.extend(fresh);
    prepare(fresh);
  }
  return steps;
}

const std::vector<int>& Engine::objective_steps() {
  if (!objective_steps_) objective_steps_ = select(term_values(graph_));
  return *objective_steps_;
}

std::vector<int> Engine::invariant_steps() {
  std::vector<int> steps = objective_steps();
  std::erase_if(steps, [&](int step) { return schedule_[step].depends_on_variables; });
  return steps;
}

bool Engine::watch(const Value& value) {
  const Value source = storage_of(value);
  const bool is_new = schedule_.is_computed(source.node()) && !states_[source.node()].is_ready;
  select({source});
  if (!schedule_.is_inlined(source.node()) || std::ranges::count(watched_, source) > 0)
    return is_new && usage_[source.node()].forward_runs > 0;
  watched_.push_back(source);
  objective_steps_.reset();
  return states_[source.node()].is_stale && usage_[source.node()].forward_runs > 0;
}

void Engine::resize(Index entries) {
  if (entries == storage_.entries()) return;
  storage_.resize(entries);
  const auto has_outgrown = [&](int step) { return storage_.has_outgrown(step); };
  if (std::ranges::any_of(ready_steps_, has_outgrown)) {
    // All varying steps outside the layout are prepared again, since they point at each other's
    // arrays.
    fence(space_);
    std::erase_if(ready_steps_, [&](int step) {
      if (!schedule_[step].varies || storage_.layout().value(step, 0)) return false;
      states_[step] = {};
      return true;
    });
    replayed_.clear();
    objective_steps_.reset();
  }
  for (const int step : ready_steps_) storage_.bind(step, states_[step].frame);
  for (int step = 0; step < std::ssize(states_); ++step) {
    if (schedule_[step].varies) changed(step);
  }
}

void Engine::changed(int step) {
  states_[step].is_stale = any_change_ = true;
  parameters_changed_ |= graph_.vertex(schedule_[step].node).kind == Vertex::Kind::parameter;
}

void Engine::set_weighting(Weighting weighting) {
  weighting_ = weighting;
  for (const int step : ready_steps_) {
    states_[step].frame.weighting = weighting;
    if (node_of(step).weighted) changed(step);
  }
}

void Engine::propagate_changes() {
  if (!any_change_) return;
  any_change_ = false;
  for (const int s : ready_steps_) {
    const std::vector<Step::Input>& inputs = schedule_[s].inputs;
    for (const Step::Input& input : inputs) states_[s].is_stale |= states_[input.step].is_stale;
    for (const int k : node_of(s).constant_inputs) {
      if (k < std::ssize(inputs) && states_[inputs[k].step].is_stale)
        ++states_[s].frame.constants_revision;
    }
  }
  for (const int source : sources_) states_[source].is_stale = false;
}

bool Engine::is_one_pass(int step) const {
  return node_of(step).one_pass || (states_[step].runner && states_[step].runner->is_one_pass());
}

template <class Work>
void Engine::timed(int step, Work work) {
  using Clock = std::chrono::steady_clock;
  Context context(space_, status_);
  context.workspace_ = &workspace_;
  context.node_ = schedule_[step].node;
  const bool measures = time_nodes_ && !context.dry_run();
  const Index compiled_before = workspace_.compiled_launches;
  if (measures) fence(space_);
  const auto start = measures ? Clock::now() : Clock::time_point();
  work(context, states_[step].frame);
  if (measures) {
    fence(space_);
    usage_[context.node_].seconds += std::chrono::duration<double>(Clock::now() - start).count();
  }
  if (workspace_.compiled_launches == compiled_before) return;
  for (const int member : schedule_[step].members) usage_[member].compiled = true;
}

void Engine::forward(int step) {
  timed(step, [&](const Context& context, const Frame& frame) {
    if (schedule_[step].own_forward) return node_of(step).forward(context, frame);
    states_[step].runner->forward(context, frame, status_.sink(0, frame.out[0].batch, {}));
  });
}

void Engine::backward(int s) {
  timed(s, [&](const Context& context, const Frame& frame) {
    const Step& step = schedule_[s];
    step.own_backward ? node_of(s).backward(context, frame)
                      : states_[s].runner->backward(context, frame);
    for (int k = 0; k < std::ssize(step.inputs); ++k) {
      if (!storage_.layout().spare_adjoint(s, k)) continue;
      const ArrayRef& spare = frame.in_adjoint[k];
      ArrayRef whole = storage_.adjoint(step.inputs[k].step, step.inputs[k].port);
      whole.shape = spare.shape;
      contract("knode::graph::merge_adjoints", context,
               broadcast_contraction(spare.shape, spare, {}, whole, true));
    }
  });
}

void Engine::launch(const Plan& plan) {
  const bool gradient = plan.result == Result::gradient;
  transfer(space_, AnnouncedCopy::Direction::up, storage_.uploads(plan.upload, gradient));
  for (const int step : plan.steps) forward(step);
  if (gradient) std::ranges::for_each(backward_steps_, [&](int step) { backward(step); });
  if (!plan.download) return;
  transfer(space_, AnnouncedCopy::Direction::down,
           storage_.downloads(status_.words(), plan.result != Result::status, gradient));
}

void Engine::make_plan(const std::vector<int>& steps, Result result, bool transfers) {
  propagate_changes();
  plan_.entries = storage_.entries();
  plan_.upload = transfers && parameters_changed_;
  plan_.download = transfers;
  plan_.result = result;
  plan_.steps.clear();
  for (const int step : steps) {
    const bool follows = result == Result::gradient && storage_.layout().adjoint(step, 0);
    states_[step].frame.backward_follows = follows;
    if (states_[step].is_stale || (follows && is_one_pass(step))) plan_.steps.push_back(step);
  }
}

void Engine::execute_plan() {
  InterruptScope::check();
  const auto backward_steps =
      std::span(backward_steps_)
          .first(plan_.result == Result::gradient ? backward_steps_.size() : 0);
  const auto replayable = [&](int step) { return node_of(step).replayable; };
  const bool can_replay = weighting_ == Weighting::likelihood && !parallel::share_clock.running &&
                          std::ranges::all_of(plan_.steps, replayable) &&
                          std::ranges::all_of(backward_steps, replayable);
  if (can_replay && on_gpu && !time_nodes_) {
    // A single fit rarely takes this many calls. Scans and toys take far more, so compiling pays
    // off.
    constexpr Index long_run = 256;
    if (++calls_ == long_run && compile_small_kernels(ready_steps_)) replayed_.clear();
    constexpr std::size_t most_plans = 256;
    if (replayed_.size() >= most_plans) replayed_.clear();
    replays_ += replayed_[plan_].run(space_, [this] { launch(plan_); }) ? 1 : 0;
  } else {
    launch(plan_);
  }
  const auto count = [&](int step, Index NodeUsage::*runs) {
    for (const int member : schedule_[step].members) ++(usage_[member].*runs);
  };
  for (const int step : plan_.steps) count(step, &NodeUsage::forward_runs);
  for (const int step : backward_steps) count(step, &NodeUsage::backward_runs);
}

void Engine::run_on_device(Result result) {
  make_plan(objective_steps(), result, false);
  execute_plan();
}

// Returns the status words, merged with the faults that other ranks have found among their own
// events. All ranks must know the same faults, or they would disagree on which steps are out of
// date.
std::vector<std::uint64_t> Engine::shared_faults() const {
  const auto spans_ranks = [&](int step) {
    return node_of(step).events && node_of(step).events->spans_ranks;
  };
  if (std::ranges::none_of(plan_.steps, spans_ranks)) return {};
  std::vector words(storage_.status_words(), storage_.status_words() + storage_.entries() + 1);
  for (std::uint64_t& word : words) {
    if (word == 0) continue;
    const Node& node = graph_.vertex(static_cast<int>(~word >> FaultWord::node_shift)).node;
    if (node.events)
      word -= static_cast<std::uint64_t>(node.events->first) << FaultWord::message_bits;
  }
  const std::vector<std::uint64_t> all = parallel::gather_from_ranks(words);
  for (std::size_t k = 0; k < all.size(); ++k)
    words[k % words.size()] = std::max(words[k % words.size()], all[k]);
  return words;
}

std::vector<Fault> Engine::run(const std::vector<int>& steps, std::span<const double> parameters,
                               Result result) {
  make_plan(steps, result, true);
  if (result == Result::status && !plan_.upload && plan_.steps.empty()) return {};
  if (plan_.upload) storage_.stage(parameters);
  execute_plan();
  fence(space_);
  parameters_changed_ = false;

  std::vector<Fault> faults;
  int first_faulty = graph_.size();
  const std::vector<std::uint64_t> shared = shared_faults();
  for (Index entry = 0; entry < storage_.entries(); ++entry) {
    if (auto fault =
            status_.decode(shared.empty() ? storage_.status_words() : shared.data(), entry)) {
      first_faulty = std::min(first_faulty, fault->node);
      if (const auto& explain = graph_.vertex(fault->node).node.explain) explain(*fault);
      fault->message = graph_.describe(fault->node) + ": " + fault->message;
      faults.push_back(std::move(*fault));
    }
  }
  // A fault may hide faults of later nodes. The steps from the faulty node on stay out of date, so
  // that they report their faults again.
  for (const int step : plan_.steps) states_[step].is_stale = schedule_[step].node >= first_faulty;
  return faults;
}

}  // namespace knode::detail::graph
