#pragma once

#include <knode/graph/graph.hpp>

#include <optional>
#include <tuple>

namespace knode::detail::graph {

/// Builds a partial copy of a graph. The copy has all parameters of the source, in the same
/// positions, and only those other nodes that are asked for. Values can also be copied from any
/// other graph that has the same parameters.
class GraphCopy {
 public:
  /// The copy goes into `target`, which must be empty. Without a target, the GraphCopy owns the new
  /// graph.
  explicit GraphCopy(const Graph& source, Graph* target = nullptr);

  Graph& graph() { return graph_; }
  /// Gives all parameters these values, which may be outside their limits.
  void set_parameters(std::span<const double> values);
  /// Centres each constraint on its parameter's element of `values`.
  void set_centers(std::span<const double> values);
  /// Removes the blinding of all parameters, so that results show them without an offset.
  void remove_blinding();

  /// Returns the copy of a value. If there is none yet, it copies the value and all that the value
  /// depends on.
  Value operator()(const Value& original);
  /// Makes `substitute`, a value of the new graph, stand for `original` in all later copies.
  void replace(const Value& original, const Value& substitute);
  /// Copies the terms of the objective.
  void copy_objective();

  /// Returns whether the value has a copy or a substitute.
  bool has(const Value& original) const { return copies_.contains(key_of(original)); }
  /// Returns, for each node up to that of `original`, whether copying `original` would copy that
  /// node.
  std::vector<bool> missing(const Value& original) const;
  const std::map<std::string, Value, std::less<>>& source_names() const { return source_.names_; }

 private:
  using Key = std::tuple<const Graph*, int, int>;

  static Key key_of(const Value& value) { return {&value.graph(), value.node(), value.port()}; }
  void copy(const Graph& from, int node);

  const Graph& source_;
  std::optional<Graph> own_;
  Graph& graph_;
  std::map<Key, Value> copies_;  ///< by the original's graph, node and port
};

}  // namespace knode::detail::graph
