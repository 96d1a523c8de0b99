#pragma once

#include <knode/graph/detail/replay.hpp>
#include <knode/graph/detail/storage.hpp>

#include <map>

namespace knode {

/// What one node has cost so far.
struct NodeUsage {
  Index forward_runs = 0;
  Index backward_runs = 0;
  double seconds = 0;  ///< only with EvaluatorOptions::time_nodes
};

namespace detail::graph {

/// Runs those nodes of a graph that are out of date, between one upload and one download.
class Engine {
 public:
  enum class Result { status, objective, gradient };

  Engine(const ExecutionSpace& space, const Graph& graph, const std::vector<Value>& varying,
         bool gradient, Index capacity, bool time_nodes);

  const Storage& storage() const { return storage_; }
  const std::vector<NodeUsage>& usage() const { return usage_; }
  Index replays() const { return replays_; }

  void resize(Index entries);
  /// Marks everything that depends on this input or parameter.
  void changed(int node);
  void set_weighting(Weighting weighting);

  /// Brings the `needed` nodes up to date, at these parameter values (a row for each entry), and
  /// downloads the result into the storage. Returns the first fault of each entry that has one.
  std::vector<Fault> run(const std::vector<bool>& needed, std::span<const double> parameters,
                         Result result);
  /// The same at the parameters that are on the device, without a download or a wait. Faults stay
  /// in the status, for the caller to read and clear, and no node counts as up to date afterwards.
  void run_on_device(const std::vector<bool>& needed, Result result);
  std::uint64_t* status_words() const { return status_.words(); }

 private:
  /// Everything that decides which launches a run makes.
  struct Plan {
    Index entries;
    bool upload, download;
    Result result;
    std::vector<int> nodes;

    auto operator<=>(const Plan&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  void spread_changes();
  void make_plan(const std::vector<bool>& needed, Result result, bool transfers);
  void follow_plan();
  void launch(const Plan& plan);
  void step(int node, const Node::Step& step);
  void backward(int node);

  const ExecutionSpace& space_;
  const Graph& graph_;
  Storage storage_;
  Status status_;
  Workspace workspace_;
  bool time_nodes_;

  std::vector<Frame> frames_;
  std::vector<int> computed_nodes_, backward_nodes_;
  /// For an input or a parameter: changed since the last run. For a node: out of date.
  std::vector<bool> stale_;
  bool any_change_ = false, parameters_changed_ = false;
  Weighting weighting_ = Weighting::likelihood;

  Plan plan_{};
  std::map<Plan, Replay> replayed_;
  std::vector<NodeUsage> usage_;
  Index replays_ = 0;
};

}  // namespace detail::graph
}  // namespace knode
