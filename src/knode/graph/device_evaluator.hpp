#pragma once

#include <knode/graph/detail/constraints.hpp>
#include <knode/graph/evaluator.hpp>

namespace knode {

/// The objective of a graph at points that are on the device, with results that stay there. The
/// graph must outlive it and stay as it is.
class DeviceEvaluator {
 public:
  /// `variables` are positions in Graph::parameters; the other parameters keep their values.
  /// `options.varying` lists only the inputs that differ from entry to entry.
  DeviceEvaluator(const Graph& graph, const std::vector<Index>& variables,
                  const EvaluatorOptions& options);

  /// The same options for an Evaluator, as Evaluator::entry_bytes takes them.
  static EvaluatorOptions with_variables(const Graph& graph, std::span<const Index> variables,
                                         EvaluatorOptions options);

  /// Where a varying input lies, for the caller to fill before the next evaluation.
  ArrayRef input(const Value& input, Index batch);

  /// For each entry, a row of variables gives a scalar, which is NaN if the entry has a fault, and
  /// a row of derivatives unless `gradient` is null. `centers`, unless null, are rows that replace
  /// the centres of the variables' constraints. It waits for the device only if the size of the
  /// batch or an input has changed.
  void evaluate(const ConstArrayRef& points, const ArrayRef& objective,
                const ArrayRef& gradient = {}, const ConstArrayRef& centers = {});

  /// For its usage and its capacity.
  const Evaluator& evaluator() const { return evaluator_; }

 private:
  void resize(Index batch);

  Evaluator evaluator_;
  Index variables_;
  detail::graph::VariableConstraints constraints_;
  detail::graph::SparseMatrix precision_;
  detail::Buffer center_, slots_, derivatives_, terms_;
  Index slot_count_ = 0;
  /// Whether what the objective needs and the points do not change is up to date.
  bool is_steady_ = false;
};

}  // namespace knode
