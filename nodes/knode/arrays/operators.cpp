#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/expression/functions.hpp>

#include <algorithm>

namespace knode {
namespace {

using detail::expression::ExpressionLimits;
using detail::expression::Id;
using detail::expression::Opcode;
using detail::expression::Tape;

// Builds the expression of one node from its operands.
class Builder {
 public:
  // Returns the term of an operand. A number becomes part of the expression, so that x^2 is a
  // product.
  Id operand(const Operand& operand) {
    const Value* value = operand.value();
    if (!value) return tape_->number(operand.number());
    const auto position = std::ranges::find(inputs_, *value) - inputs_.begin();
    if (position == std::ssize(inputs_)) inputs_.push_back(*value);
    return tape_->load(static_cast<int>(position));
  }

  // Like `operand`, but it inlines element-wise nodes into the expression while there is room for
  // them. Their own faults then do not apply.
  Id expanded(const Operand& branch) {
    if (!branch.value()) return operand(branch);
    const Value value = *branch.value();
    const auto known = std::ranges::find(expanded_, value, &std::pair<Value, Id>::first);
    if (known != expanded_.end()) return known->second;
    const Node& node = value.graph().vertex(value.node()).node;
    Tape own;
    const Id root = node.description ? own.copy(node.description->expression) : 0;
    if (!can_repeat(node, own) || !reserve(own.size(), std::ssize(node.inputs)))
      return operand(value);
    std::vector<Id> inputs;
    waiting_ += std::ssize(node.inputs);
    for (const Value& input : node.inputs) {
      --waiting_;
      inputs.push_back(expanded(input));
    }
    const auto substitute = [&](Id id) {
      return own[id].op == Opcode::load ? std::optional(inputs[own[id].input]) : std::nullopt;
    };
    const Id term = tape_->copy(own, own.needed({&root, 1}), substitute)[root];
    terms_ -= static_cast<int>(inputs.size());
    return expanded_.emplace_back(value, term).second;
  }

  Value add(const std::string& name, Opcode op, Id a, Id b = 0, Id c = 0) {
    detail::require(!inputs_.empty(), name, ": at least one operand must be a Value");
    return elementwise(name, inputs_, Tape::handle(tape_, tape_->make(op, a, b, c)));
  }

 private:
  static bool can_repeat(const Node& node, const Tape& tape) {
    if (!node.description || node.inputs.empty() || node.description->shape != node.outputs[0] ||
        node.description->not_finite != Description().not_finite) {
      return false;
    }
    for (Id id = 0; id < tape.size(); ++id) {
      if (tape[id].op == Opcode::check) return false;
    }
    return std::ranges::all_of(node.inputs, [&](const Value& input) {
      return input.shape().size() < node.outputs[0].size() || input.shape() == node.outputs[0];
    });
  }

  // Reserves room for a node, or returns false if there is none. Each input that is still to be
  // visited may become an input of the expression, so it is counted too.
  bool reserve(int terms, Index inputs) {
    if (terms_ + terms + ExpressionLimits::inputs > ExpressionLimits::terms ||
        std::ssize(inputs_) + waiting_ + inputs > ExpressionLimits::inputs) {
      return false;
    }
    terms_ += terms;
    return true;
  }

  std::shared_ptr<Tape> tape_ = std::make_shared<Tape>();
  std::vector<Value> inputs_;
  std::vector<std::pair<Value, Id>> expanded_;
  int terms_ = 4;      // `where` and its operands
  Index waiting_ = 2;  // its branches
};

Value apply(Opcode op, const Operand& a, const Operand& b = 0.0) {
  Builder builder;
  const Id first = builder.operand(a);
  return builder.add(std::string(operation(op).name), op, first, builder.operand(b));
}

}  // namespace

Value where(const Operand& condition, const Operand& then, const Operand& otherwise) {
  Builder builder;
  const Id test = builder.operand(condition), first = builder.expanded(then);
  return builder.add("where", Opcode::where, test, first, builder.expanded(otherwise));
}

Value operator-(const Operand& a) { return apply(Opcode::negate, a); }
Value operator~(const Operand& a) { return equal(a, 0); }
Value operator+(const Operand& a, const Operand& b) { return apply(Opcode::add, a, b); }
Value operator-(const Operand& a, const Operand& b) { return apply(Opcode::subtract, a, b); }
Value operator*(const Operand& a, const Operand& b) { return apply(Opcode::multiply, a, b); }
Value operator/(const Operand& a, const Operand& b) { return apply(Opcode::divide, a, b); }
Value operator<(const Operand& a, const Operand& b) { return apply(Opcode::less, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return apply(Opcode::less_equal, a, b); }
Value operator&(const Operand& a, const Operand& b) { return apply(Opcode::logical_and, a, b); }
Value operator|(const Operand& a, const Operand& b) { return apply(Opcode::logical_or, a, b); }
Value equal(const Operand& a, const Operand& b) { return apply(Opcode::equal, a, b); }
Value not_equal(const Operand& a, const Operand& b) { return apply(Opcode::not_equal, a, b); }
Value pow(const Operand& a, const Operand& b) { return apply(Opcode::pow, a, b); }
Value atan2(const Operand& a, const Operand& b) { return apply(Opcode::atan2, a, b); }
Value hypot(const Operand& a, const Operand& b) { return apply(Opcode::hypot, a, b); }
Value min(const Operand& a, const Operand& b) { return apply(Opcode::min, a, b); }
Value max(const Operand& a, const Operand& b) { return apply(Opcode::max, a, b); }
Value operator>(const Operand& a, const Operand& b) { return b < a; }
Value operator>=(const Operand& a, const Operand& b) { return b <= a; }

Value abs(const Operand& a) { return apply(Opcode::abs, a); }
Value sign(const Operand& a) { return apply(Opcode::sign, a); }
Value floor(const Operand& a) { return apply(Opcode::floor, a); }
Value sqrt(const Operand& a) { return apply(Opcode::sqrt, a); }
Value expm1(const Operand& a) { return apply(Opcode::expm1, a); }
Value log(const Operand& a) { return apply(Opcode::log, a); }
Value log1p(const Operand& a) { return apply(Opcode::log1p, a); }
Value log2(const Operand& a) { return apply(Opcode::log2, a); }
Value log10(const Operand& a) { return apply(Opcode::log10, a); }
Value sin(const Operand& a) { return apply(Opcode::sin, a); }
Value cos(const Operand& a) { return apply(Opcode::cos, a); }
Value tan(const Operand& a) { return apply(Opcode::tan, a); }
Value asin(const Operand& a) { return apply(Opcode::asin, a); }
Value acos(const Operand& a) { return apply(Opcode::acos, a); }
Value atan(const Operand& a) { return apply(Opcode::atan, a); }
Value sinh(const Operand& a) { return apply(Opcode::sinh, a); }
Value cosh(const Operand& a) { return apply(Opcode::cosh, a); }
Value tanh(const Operand& a) { return apply(Opcode::tanh, a); }
Value asinh(const Operand& a) { return apply(Opcode::asinh, a); }
Value acosh(const Operand& a) { return apply(Opcode::acosh, a); }
Value atanh(const Operand& a) { return apply(Opcode::atanh, a); }
Value erf(const Operand& a) { return apply(Opcode::erf, a); }
Value erfc(const Operand& a) { return apply(Opcode::erfc, a); }
Value erfcx(const Operand& a) {
  detail::require(a.value(), "erfcx: at least one operand must be a Value");
  return elementwise("erfcx", {*a.value()}, erfcx(Expression::input(0)));
}
Value lgamma(const Operand& a) { return apply(Opcode::lgamma, a); }

}  // namespace knode
