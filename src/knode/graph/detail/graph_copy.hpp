#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// A new graph with all parameters of another, in the same positions, and as much of the rest as
/// is asked for.
class GraphCopy {
 public:
  explicit GraphCopy(const Graph& source);

  Graph& graph() { return graph_; }
  /// Gives all parameters these values, which their limits do not bind.
  void set_parameters(std::span<const double> values);

  /// The copy of a value, which is made with all that it needs if there is none yet.
  Value operator()(const Value& original);
  /// Has a value of the new graph stand for it in all copies that are made from now on.
  void replace(const Value& original, const Value& substitute);
  /// Copies the terms of the objective.
  void copy_objective();

 private:
  bool has(const Value& original) const;
  void copy(int node);

  const Graph& source_;
  Graph graph_;
  std::map<std::pair<int, int>, Value> copies_;  ///< by the original's node and port
};

}  // namespace knode::detail::graph
