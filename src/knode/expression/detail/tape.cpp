#include <knode/expression/detail/arithmetic.hpp>
#include <knode/expression/detail/macros.hpp>
#include <knode/expression/detail/tape.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace knode::detail::expression {
namespace {

bool is_truth_value(Opcode op) { return op >= Opcode::less && op <= Opcode::logical_or; }

bool has_exact_inverse(double x) {
  int exponent = 0;
  return std::abs(std::frexp(x, &exponent)) == 0.5 && std::isnormal(1 / x);
}

}  // namespace

Id Tape::intern(const Term& term) {
  const auto [place, is_new] =
      known_.try_emplace({term.op, term.all_operands, term.input,
                          std::bit_cast<std::uint64_t>(term.number), term.message},
                         size());
  if (is_new) terms_.push_back(term);
  return place->second;
}

std::optional<double> Tape::known(Id id) const {
  if (terms_[id].op != Opcode::constant) return std::nullopt;
  return terms_[id].number;
}

Id Tape::integer_power(Id base, int exponent) {
  if (exponent < 0) return make(Opcode::divide, number(1), integer_power(base, -exponent));
  if (exponent <= 1) return exponent == 1 ? base : number(1);
  const Id half = integer_power(base, exponent / 2), square = make(Opcode::multiply, half, half);
  return exponent % 2 == 0 ? square : make(Opcode::multiply, square, base);
}

// Apart from the rules for powers, these rules change nothing in a result but the sign of a 0.
std::optional<Id> Tape::simplified(Opcode op, Id a, Id b, Id c) {
  using enum Opcode;
  const std::optional<double> x = known(a),
                              y = operation(op).operands > 1 ? known(b) : std::nullopt;
  const auto is_plain_factor = [](std::optional<double> f) { return f && std::isnormal(*f); };
  switch (op) {
    case pow:
      if (y == 0.5) return make(sqrt, a);
      if (y && *y == std::floor(*y) && std::abs(*y) <= 16)
        return integer_power(a, static_cast<int>(*y));
      break;
    case multiply:
      if (x == 1) return b;
      if (y == 1) return a;
      if (x == -1 || y == -1) return make(negate, x == -1 ? b : a);
      break;
    case divide:
      if (y && has_exact_inverse(*y)) return make(multiply, a, number(1 / *y));
      break;
    case negate:
      if (terms_[a].op == negate) return terms_[a].all_operands[0];
      break;
    case not_equal:
      if (y == 0 && is_truth_value(terms_[a].op)) return a;
      break;
    case logical_and:
      if (x && *x != 0) return make(not_equal, b, number(0));
      break;
    case where:
      if (x) return *x != 0 ? b : c;
      break;
    case gate:
      if (x == 0 || y == 0) return number(0);
      if (is_plain_factor(x) || is_plain_factor(y)) return make(multiply, a, b);
      break;
    case gate_add:
      if (x == 0 || y == 0) return c;
      if (known(c) == 0) return make(gate, a, b);
      if (x == 1 || y == 1) return make(add, c, x == 1 ? b : a);
      if (x == -1 || y == -1) return make(subtract, c, x == -1 ? b : a);
      break;
    default:
      break;
  }
  return std::nullopt;
}

Id Tape::make(Opcode op, Id a, Id b, Id c, const char* message) {
  const int count = operation(op).operands;
  const Term term{
      .op = op, .all_operands = {a, count > 1 ? b : 0, count > 2 ? c : 0}, .message = message};
  if (op != Opcode::check &&
      std::ranges::all_of(term.operands(), [&](Id id) { return known(id).has_value(); })) {
    if (is_macro(op)) return expansion(*this, op, a, b);
    const auto value = [&](int k) { return terms_[term.all_operands[k]].number; };
    double result = 0;
    with_function(op, [&](auto function) { result = function(value(0), value(1), value(2)); });
    return number(result);
  }
  const std::optional<Id> simpler = simplified(op, a, b, c);
  return simpler ? *simpler : intern(term);
}

std::vector<bool> Tape::needed(std::span<const Id> roots,
                               const std::function<bool(Id)>& is_leaf) const {
  std::vector<bool> result(size());
  for (const Id root : roots) result[root] = true;
  for (Id id = size() - 1; id >= 0; --id) {
    if (!result[id] || (is_leaf && is_leaf(id))) continue;
    for (const Id operand : terms_[id].operands()) result[operand] = true;
  }
  return result;
}

std::vector<Id> Tape::copy(const Tape& source, const std::vector<bool>& wanted,
                           const Substitute& substitute) {
  std::vector<Id> copies(source.size());
  for (Id id = 0; id < source.size(); ++id) {
    if (!wanted[id]) continue;
    const Term& term = source[id];
    const auto [a, b, c] = term.all_operands;
    if (const std::optional<Id> other = substitute ? substitute(id) : std::nullopt) {
      copies[id] = *other;
    } else if (term.operands().empty()) {
      copies[id] = intern(term);
    } else {
      copies[id] = make(term.op, copies[a], copies[b], copies[c], term.message);
    }
  }
  return copies;
}

Id Tape::copy(const Expression& expression) {
  if (!expression.tape_) return number(expression.number_);
  const Tape& source = *expression.tape_;
  const Id root = expression.term_;
  return &source == this ? root : copy(source, source.needed({&root, 1}))[root];
}

Expression Tape::apply(Opcode op, const Expression& a, const Expression& b, const Expression& c,
                       const char* message) {
  std::shared_ptr<Tape> tape;
  for (const Expression* operand : {&a, &b, &c}) {
    if (operand->tape_ && (!tape || operand->tape_->size() > tape->size())) tape = operand->tape_;
  }
  if (!tape) tape = std::make_shared<Tape>();
  const int count = operation(op).operands;
  const Id first = tape->copy(a), second = count > 1 ? tape->copy(b) : 0;
  const Id third = count > 2 ? tape->copy(c) : 0;
  return handle(tape, tape->make(op, first, second, third, message));
}

Expression Tape::handle(std::shared_ptr<Tape> tape, Id id) {
  Expression expression;
  expression.tape_ = std::move(tape);
  expression.term_ = id;
  return expression;
}

std::optional<double> Tape::number_in(const Expression& expression) {
  return expression.tape_ ? expression.tape_->known(expression.term_) : expression.number_;
}

Expression substitute(const Expression& expression, std::span<const Expression> inputs) {
  Tape source;
  const Id root = source.copy(expression);
  const auto tape = std::make_shared<Tape>();
  const auto replacement = [&](Id id) -> std::optional<Id> {
    if (source[id].op != Opcode::load) return std::nullopt;
    return tape->copy(inputs[source[id].input]);
  };
  return Tape::handle(tape, tape->copy(source, source.needed({&root, 1}), replacement)[root]);
}

}  // namespace knode::detail::expression
