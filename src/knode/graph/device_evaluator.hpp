#pragma once

#include <knode/graph/detail/constraints.hpp>
#include <knode/graph/evaluator.hpp>

namespace knode {

/// Evaluates the objective of a graph at points that are in device memory, and leaves the results
/// there. The graph must outlive the DeviceEvaluator, and must not change.
class DeviceEvaluator {
 public:
  /// `variables` are positions in Graph::parameters. The other parameters keep their values.
  /// `options.varying` lists only the inputs that differ from entry to entry.
  DeviceEvaluator(const Graph& graph, const std::vector<Index>& variables,
                  const EvaluatorOptions& options);

  /// Returns the equivalent options for an Evaluator, which Evaluator::entry_bytes can take.
  static EvaluatorOptions with_variables(const Graph& graph, std::span<const Index> variables,
                                         EvaluatorOptions options);

  /// Returns the device memory of a varying input, for the caller to fill before the next
  /// evaluation.
  ArrayRef input(const Value& input, Index batch);

  /// Evaluates one point for each batch entry. `points` has a row of variables for each entry.
  /// `objective` gets a scalar for each entry, which is NaN if the entry has a fault. Unless
  /// `gradient` is null, it gets a row of derivatives for each entry. Unless `centers` is null, its
  /// rows replace the centres of the variables' constraints. The call waits for the device only if
  /// the size of the batch or an input has changed.
  void evaluate(const ConstArrayRef& points, const ArrayRef& objective,
                const ArrayRef& gradient = {}, const ConstArrayRef& centers = {});

  /// Returns the underlying Evaluator, from which the usage and the capacity can be read.
  const Evaluator& evaluator() const { return evaluator_; }

 private:
  void resize(Index batch);

  Evaluator evaluator_;
  Index variables_;
  detail::graph::VariableConstraints constraints_;
  detail::graph::SparseMatrix precision_;
  detail::Buffer center_, slots_, derivatives_, terms_;
  Index slot_count_ = 0;
  /// Whether the steps of the objective that do not depend on the points are up to date.
  bool has_invariants_ = false;
};

}  // namespace knode
