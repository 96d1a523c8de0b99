#pragma once

// Nodes that say what they compute. An Evaluator fuses them with their neighbours, differentiates
// them, and on CUDA compiles them.

#include <knode/expression/expression.hpp>
#include <knode/graph/value.hpp>

#include <string>
#include <vector>

namespace knode {

/// A node's one result is an expression of its inputs at each element of a shape, summed along some
/// of the axes. An element of the expression that is not finite is a fault.
struct Description {
  Expression expression;
  /// Each input broadcasts to it, or else has as many elements and is taken in their order.
  Shape shape;
  /// Counted from 0.
  std::vector<int> summed_axes;
  /// The message of that fault, as `check` takes it. If it is empty, such an element is no fault.
  std::string not_finite = "element {0} of the result is not finite";
};

/// Adds the node `op`, whose result is the expression at each element of its inputs. Those
/// broadcast as in NumPy, and there must be at least one.
Value elementwise(const std::string& op, const std::vector<Value>& inputs,
                  const Expression& expression);

/// The same for a node whose result is the sum of all those elements, such as a statistic.
Value elementwise_sum(const std::string& op, const std::vector<Value>& inputs,
                      const Expression& expression);

}  // namespace knode
