#pragma once

#include <knode/graph/detail/engine.hpp>
#include <knode/graph/detail/penalty.hpp>
#include <knode/graph/options.hpp>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace knode {

struct Evaluation {
  /// For each entry, the sum of the terms and the constraints. It is NaN if the entry has a fault.
  std::vector<double> objective;
  /// For each entry, a row of derivatives in the order of Evaluator::variables.
  std::vector<double> gradient;
  std::vector<Fault> faults;
};

/// Evaluates a graph on the device. The constructor uploads the inputs, and allocates the memory of
/// the objective and of EvaluatorOptions::outputs. A request recomputes only what is out of date.
/// The graph must outlive the Evaluator, and must not change.
class Evaluator {
 public:
  /// As an `entry` argument, this stands for all entries of the batch.
  static constexpr Index all = -1;

  explicit Evaluator(const Graph& graph, const EvaluatorOptions& options = {});
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  /// Returns the bytes that the arrays of one batch entry take. If there is neither an objective
  /// nor an output, it counts every node that is not fused away.
  static double entry_bytes(const Graph& graph, const EvaluatorOptions& options);
  /// Returns the largest batch, from 1 to `wanted`, whose arrays fit into `bytes` on all ranks of
  /// the graph.
  static Index batch_within(const Graph& graph, const EvaluatorOptions& options, Index wanted,
                            double bytes);

  const Graph& graph() const { return graph_; }
  /// Returns the varying parameters, as positions in Graph::parameters.
  const std::vector<Index>& variables() const { return variables_; }
  bool has_varying_inputs() const;
  Index capacity() const { return capacity_; }
  /// Returns the number of entries in use, which at first is the capacity.
  Index batch() const { return engine_.storage().entries(); }
  void resize(Index batch);

  /// Sets a parameter, or all elements of an array of parameters. The value may be outside the
  /// parameter's limits, which apply only to the minimiser.
  void set(std::string_view name, double value, Index entry = all);
  /// Sets a parameter, an array of parameters or an input.
  void set(const Value& source, const HostArray& data, Index entry = all);
  /// Sets a varying input from one row for each entry in use.
  void set_rows(const Value& input, std::span<const double> rows);
  /// Sets the variables from one row for each entry, and the batch to the number of rows.
  void set_points(std::span<const double> rows);
  /// Returns the variables of the first entry.
  std::vector<double> point() const;
  /// Tells the Evaluator that the memory of an external input has changed.
  void touch(const Value& source);
  /// Computes the graph's snapshots, such as a covariance, again at the first entry's parameters.
  /// Returns whether the graph has any snapshots.
  bool refresh();
  /// Returns whether the objective has a term of weighted events.
  bool is_weighted() const;
  /// Chooses what the terms of weighted events compute from now on.
  void set_weighting(Weighting weighting);

  /// These compute the objective, without or with its gradient. The reference that they return
  /// stays valid until the next call of either function.
  const Evaluation& objective();
  const Evaluation& gradient();

  /// Brings these values up to date on the device, and returns each entry's first fault.
  std::vector<Fault> compute(const std::vector<Value>& values);
  /// Returns a value's device memory, as the last computation left it. A value that was fused away
  /// is computed by this call, and from then on is stored by every computation that needs it.
  ConstArrayRef device_array(const Value& value) const;
  /// Computes and downloads a value, or throws a ComputeError for the first fault. In a batch of
  /// several entries, a value that varies gets the batch as its first axis.
  HostArray read(const Value& value);
  /// For knode's own use. Downloads a value that has just been passed to `compute`, even if there
  /// were faults.
  HostArray download(const Value& value) const;

  /// Returns what each node of the graph has cost so far.
  const std::vector<NodeUsage>& usage() const { return engine_.usage(); }
  /// Returns the number of evaluations that were replayed from a CUDA graph.
  Index replays() const { return engine_.replays(); }

 private:
  friend class DeviceEvaluator;
  using Result = detail::graph::Engine::Result;

  /// Variables that are adjacent in one array of parameters, and can therefore be copied together.
  struct Run {
    Index parameter, size;
    int node;
  };

  void check_unchanged() const;
  void check(const Value& value) const;
  /// Returns the entries [first, last) that an `entry` argument stands for.
  std::pair<Index, Index> entries_of(int node, Index entry) const;
  void assign(Index parameter, Index entry, double value);
  void upload(int input, const HostArray& data, Index entry);
  void changed(int node);
  const Evaluation& evaluate(Result result);
  std::optional<Fault> collect(Index entry, bool gradient);

  const Graph& graph_;
  const ExecutionSpace& space_;
  Index capacity_;
  bool has_gradient_;
  mutable detail::graph::Engine engine_;  ///< `device_array` may have to make room for a value
  std::vector<Index> variables_;
  std::vector<double> values_;  ///< a row of all parameters for each entry
  Index revision_;
  std::vector<Run> runs_;  ///< they cover the variables, in their order
  detail::graph::Penalty penalty_;

  Evaluation evaluation_;
  std::optional<Result> evaluated_;  ///< what evaluation_ holds, if it is up to date
  std::vector<double> penalty_gradient_;
};

}  // namespace knode
