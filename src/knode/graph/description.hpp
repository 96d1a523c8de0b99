#pragma once

// Nodes that describe what they compute by an expression. An Evaluator fuses such nodes with their
// neighbours, differentiates them, and on CUDA compiles them.

#include <knode/expression/expression.hpp>
#include <knode/graph/value.hpp>

#include <string>
#include <vector>

namespace knode {

/// Describes a node that has one result. The expression is applied to the node's inputs at each
/// element of `shape`, and is then summed along `summed_axes`. It is a fault if the expression is
/// not finite at an element.
struct Description {
  Expression expression;
  /// Each input must broadcast to this shape, or else have the same number of elements, which are
  /// then taken in their order.
  Shape shape;
  /// The axes are counted from 0.
  std::vector<int> summed_axes;
  /// The message of the fault for an element that is not finite, in the form that `check` takes. If
  /// the message is empty, such an element is not a fault.
  std::string not_finite = "element {0} of the result is not finite";
};

/// Adds a node named `op`, whose result is the expression at each element of its inputs. The inputs
/// broadcast as in NumPy, and there must be at least one.
Value elementwise(const std::string& op, const std::vector<Value>& inputs,
                  const Expression& expression);

/// Like `elementwise`, but the node's result is the sum over all elements, as that of a statistic
/// is.
Value elementwise_sum(const std::string& op, const std::vector<Value>& inputs,
                      const Expression& expression);

}  // namespace knode
