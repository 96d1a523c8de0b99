#pragma once

// The steps by which an Evaluator computes a graph. Scheduling does not change the graph itself.

#include <knode/fusion/detail/group.hpp>
#include <knode/graph/graph.hpp>

#include <deque>

namespace knode::detail::graph {

/// A node, a fused group that ends in a node, or a part that was hoisted out of such a group.
struct Step {
  struct Input {
    int step, port;
    Shape shape;
  };

  int node;  ///< the node that the step computes, or helps to compute
  std::vector<Input> inputs;
  std::vector<Shape> outputs;
  bool varies = false;                ///< whether it differs from one batch entry to the next
  bool depends_on_variables = false;  ///< whether it depends on a parameter that varies
  /// The nodes whose results the step computes, in increasing order.
  std::vector<int> members;
  std::optional<fusion::Group> group;
  /// Whether the node's own functions do the work, and not the group's kernels.
  bool own_forward = false, own_backward = false;
};

/// Step n gives the result of node n, and hoisted parts have higher numbers. A step is built when
/// it is first asked for, but the step is the same whenever that happens.
class Schedule {
 public:
  enum class Fusion {
    none,
    groups,  ///< no hoisting, which may have to ask how much memory the device has
    full
  };

  /// `varying` are the parameters and inputs that have a batch.
  Schedule(const Graph& graph, const std::vector<Value>& varying, Fusion fusion);

  const Graph& graph() const { return graph_; }
  int size() const { return static_cast<int>(steps_.size()); }
  const Step& operator[](int step) const { return steps_[step]; }
  /// Returns whether the step is computed, unlike an input, a parameter or a view.
  bool is_computed(int step) const;
  /// Returns whether the node's users compute it for themselves.
  bool is_inlined(int node) const { return inlined_[node]; }
  /// Returns whether step a must run before step b, if both run.
  bool precedes(int a, int b) const;

  /// Returns the computed steps that give these values, in the order in which they run.
  std::vector<int> steps_for(const std::vector<Value>& targets);

 private:
  void lower(int node);
  int add_part(int node, const fusion::Group& part);
  void connect(int step, fusion::Group group);
  bool may_cache(double bytes);

  const Graph& graph_;
  Fusion fusion_;
  std::vector<bool> inlined_, varies_, lowered_;
  std::deque<Step> steps_;
  double cached_bytes_ = 0;
};

}  // namespace knode::detail::graph
