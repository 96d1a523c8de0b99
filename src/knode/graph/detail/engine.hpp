#pragma once

#include <knode/graph/detail/replay.hpp>
#include <knode/graph/detail/storage.hpp>
#include <knode/graph/options.hpp>

#include <map>

namespace knode::detail::graph {

struct Runner;

/// Returns the schedule that an Evaluator with these options follows.
Schedule schedule_for(const Graph& graph, const EvaluatorOptions& options);

/// Runs those steps of a schedule that are out of date, between one upload and one download.
class Engine {
 public:
  enum class Result { status, objective, gradient };

  Engine(const ExecutionSpace& space, const Graph& graph, const EvaluatorOptions& options);

  const Storage& storage() const { return storage_; }
  bool varies(int node) const { return schedule_[node].varies; }
  const std::vector<NodeUsage>& usage() const { return usage_; }
  Index replays() const { return replays_; }

  void resize(Index entries);
  /// Marks everything that depends on this input or parameter as out of date.
  void changed(int node);
  void set_weighting(Weighting weighting);

  /// Returns the steps that compute these values, ready to run. It allocates if one of the steps is
  /// new.
  std::vector<int> select(const std::vector<Value>& targets);
  /// Does the same for the terms of the objective.
  const std::vector<int>& objective_steps();
  /// Returns those steps of the objective that do not depend on a varying parameter.
  std::vector<int> invariant_steps();
  /// Makes the engine store a value that is fused away, whenever that value is computed from now
  /// on. Returns whether the nodes that use the value have already run without storing it.
  bool watch(const Value& value);

  /// Brings the steps up to date, and downloads the result into the storage. `parameters` has a row
  /// of values for each entry. Returns the first fault of each entry that has one.
  std::vector<Fault> run(const std::vector<int>& steps, std::span<const double> parameters,
                         Result result);
  /// Computes the objective at the parameters that are on the device, without a download or a wait.
  /// Faults stay in the status, which the caller must read and clear. No step counts as up to date
  /// afterwards.
  void run_on_device(Result result);
  std::uint64_t* status_words() const { return status_.words(); }

 private:
  /// Everything that decides which launches a run makes.
  struct Plan {
    Index entries;
    bool upload, download;
    Result result;
    std::vector<int> steps;

    auto operator<=>(const Plan&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  struct State {
    Frame frame;
    std::shared_ptr<Runner> runner;
    bool is_ready = false;
    /// An input or a parameter is stale if it has changed since the last run, and a computed step
    /// if it is out of date.
    bool is_stale = true;
  };

  const Node& node_of(int step) const { return graph_.vertex(schedule_[step].node).node; }
  bool is_one_pass(int step) const;

  void prepare(const std::vector<int>& steps);
  void prepare(int step);
  bool compile_small_kernels(const std::vector<int>& steps);
  void propagate_changes();
  void make_plan(const std::vector<int>& steps, Result result, bool transfers);
  void execute_plan();
  std::vector<std::uint64_t> shared_faults() const;
  void launch(const Plan& plan);
  template <class Work>
  void timed(int step, Work work);
  void forward(int step);
  void backward(int step);

  const ExecutionSpace& space_;
  const Graph& graph_;
  Schedule schedule_;
  Storage storage_;
  Status status_;
  Workspace workspace_;
  bool time_nodes_;

  std::vector<State> states_;
  std::vector<int> sources_, ready_steps_, backward_steps_;
  std::optional<std::vector<int>> objective_steps_;
  std::vector<Value> watched_;
  bool any_change_ = true, parameters_changed_;
  Weighting weighting_ = Weighting::likelihood;

  Plan plan_{};
  std::map<Plan, Replay> replayed_;
  std::vector<NodeUsage> usage_;
  Index calls_ = 0, replays_ = 0;
};

}  // namespace knode::detail::graph
