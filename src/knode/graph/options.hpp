#pragma once

#include <knode/config.hpp>
#include <knode/core/compilation.hpp>
#include <knode/graph/value.hpp>

#include <optional>
#include <vector>

namespace knode {

struct EvaluatorOptions {
  /// The most entries that one evaluation can have.
  Index batch = 1;
  /// Whether to make room for `gradient`.
  bool gradient = false;
  /// The parameters and inputs that differ from entry to entry; the gradient is with respect to
  /// these parameters. By default, the free parameters.
  std::optional<std::vector<Value>> varying;
  /// Waits after every node to measure its time.
  bool time_nodes = false;
  /// The instance to run on, which must outlive the Evaluator. By default, default_space().
  const ExecutionSpace* space = nullptr;
  /// Values to make room for at once, beside the objective. Any other gets its memory when it is
  /// first asked for.
  std::vector<Value> outputs;
  /// If false, every node is computed and stored on its own.
  bool fuse = true;
  Compilation compilation = Compilation::automatic;
};

/// What one node has cost so far.
struct NodeUsage {
  Index forward_runs = 0;
  Index backward_runs = 0;
  /// Only with EvaluatorOptions::time_nodes. The time of a fused group counts for its last node.
  double seconds = 0;
  /// The last node of the group that it was fused into, or -1. If several groups compute it, this
  /// is the first of them.
  int fused_into = -1;
  /// Whether code that was compiled at run time has computed it, or its derivatives.
  bool compiled = false;
};

}  // namespace knode
