#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/graph/detail/inlining.hpp>

#include <algorithm>
#include <numeric>

namespace knode {
namespace {

Value add(const std::string& op, const std::vector<Value>& inputs, const Expression& expression,
          bool is_sum) {
  Description description{expression, detail::broadcast_all(op, inputs)};
  description.summed_axes.resize(is_sum ? description.shape.rank() : 0);
  std::iota(description.summed_axes.begin(), description.summed_axes.end(), 0);
  return inputs.front().graph().add({.op = op,
                                     .inputs = inputs,
                                     .outputs = {is_sum ? Shape() : description.shape},
                                     .description = description});
}

}  // namespace

Value elementwise(const std::string& op, const std::vector<Value>& inputs,
                  const Expression& expression) {
  return add(op, inputs, expression, false);
}

Value elementwise_sum(const std::string& op, const std::vector<Value>& inputs,
                      const Expression& expression) {
  return add(op, inputs, expression, true);
}

void detail::graph::check_description(const Node& node, const Description& description) {
  using expression::ExpressionLimits;
  const std::string& op = node.op;
  require(!node.prepare && !node.one_pass && !node.weighted && node.constant_inputs.empty(), op,
          ": a node with a description cannot set prepare, one_pass, weighted or constant_inputs");
  require(node.forward || !node.backward, op, ": a node that sets backward needs forward too");
  require(std::ssize(node.inputs) <= ExpressionLimits::inputs, op, ": it has ", node.inputs.size(),
          " inputs, and the limit for an expression is ", ExpressionLimits::inputs);
  const Shape& shape = description.shape;
  for (const Value& input : node.inputs) {
    const Index size = input.shape().size();
    require(size == 1 || size == shape.size() || broadcast(op, shape, input.shape()) == shape, op,
            ": an input of shape ", input.shape(), " does not broadcast to ", shape);
  }
  Shape kept = shape;
  for (const int axis : description.summed_axes) {
    require(axis >= 0 && axis < shape.rank(), op, ": the shape ", shape, " has no axis ", axis);
    kept = kept.with(axis, 1);
  }
  require(node.outputs.size() == 1 && node.outputs[0].size() == kept.size(), op,
          ": its description gives one result, of ", kept.size(), " elements");

  expression::Tape tape;
  tape.copy(description.expression);
  require(tape.size() <= ExpressionLimits::node_terms, op, ": its expression has ", tape.size(),
          " different inputs, numbers and operations, and the limit is ",
          ExpressionLimits::node_terms, "; split it into several nodes");
  for (expression::Id id = 0; id < tape.size(); ++id) {
    require(tape[id].op != expression::Opcode::load || tape[id].input < std::ssize(node.inputs), op,
            ": its expression uses input ", tape[id].input, ", but it has only ",
            node.inputs.size(), ", counted from 0");
  }
  if (!description.not_finite.empty()) expression::interned_message(description.not_finite);
}

}  // namespace knode
