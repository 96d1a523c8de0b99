#pragma once

#include <knode/config.hpp>
#include <knode/core/compilation.hpp>
#include <knode/graph/value.hpp>

#include <optional>
#include <vector>

namespace knode {

struct EvaluatorOptions {
  /// The largest number of entries that one evaluation can have.
  Index batch = 1;
  /// Whether to allocate the memory that Evaluator::gradient needs.
  bool gradient = false;
  /// The parameters and inputs that differ from entry to entry. The gradient is taken with respect
  /// to these parameters. By default, they are the free parameters.
  std::optional<std::vector<Value>> varying;
  /// If true, the Evaluator waits after every node to measure that node's time.
  bool time_nodes = false;
  /// The instance to run on, which must outlive the Evaluator. By default, default_space().
  const ExecutionSpace* space = nullptr;
  /// Values that get their memory at once, as the objective does. Any other value gets its memory
  /// when it is first asked for.
  std::vector<Value> outputs;
  /// If false, every node is computed and stored on its own.
  bool fuse = true;
  Compilation compilation = Compilation::automatic;
};

/// What one node has cost so far.
struct NodeUsage {
  Index forward_runs = 0;
  Index backward_runs = 0;
  /// It is measured only with EvaluatorOptions::time_nodes. The time of a fused group counts for
  /// the group's last node.
  double seconds = 0;
  /// The last node of the group that this node was fused into, or -1. If several groups compute the
  /// node, this refers to the first of them.
  int fused_into = -1;
  /// Whether code that was compiled at run time has computed the node or its derivatives.
  bool compiled = false;
};

}  // namespace knode
