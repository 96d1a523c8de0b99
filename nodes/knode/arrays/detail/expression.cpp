#include <knode/arrays/detail/expression.hpp>
#include <knode/core/detail/text.hpp>

#include <bit>
#include <cmath>

namespace knode::detail::arrays {

using Id = Expression::Id;

Id Expression::intern(const Term& term) {
  const auto [place, is_new] = known_.try_emplace(
      {term.op, term.a, term.b, term.slot, std::bit_cast<std::uint64_t>(term.number)},
      static_cast<Id>(terms_.size()));
  if (is_new) terms_.push_back(term);
  return place->second;
}

Id Expression::integer_power(Id base, int exponent) {
  if (exponent < 0) return make(Opcode::divide, number(1), integer_power(base, -exponent));
  if (exponent <= 1) return exponent == 1 ? base : number(1);
  const Id half = integer_power(base, exponent / 2), square = make(Opcode::multiply, half, half);
  return exponent % 2 == 0 ? square : make(Opcode::multiply, square, base);
}

Id Expression::make(Opcode op, Id a, Id b) {
  const bool binary = operand_count(op) == 2;
  const bool a_known = terms_[a].op == Opcode::constant;
  const bool b_known = binary && terms_[b].op == Opcode::constant;
  const double x = terms_[a].number, y = terms_[b].number;
  if (a_known && op == Opcode::negate) return number(-x);
  if (a_known && b_known) {
    if (op == Opcode::add) return number(x + y);
    if (op == Opcode::subtract) return number(x - y);
    if (op == Opcode::multiply) return number(x * y);
    if (op == Opcode::divide) return number(x / y);
  }
  if (b_known && op == Opcode::power) {
    if (y == 0.5) return make(Opcode::sqrt, a);
    if (y == std::floor(y) && std::abs(y) <= 16) return integer_power(a, static_cast<int>(y));
  }
  if (op == Opcode::multiply || op == Opcode::gate) {
    if (a_known && x == 1) return b;
    if (b_known && y == 1) return a;
  }
  return intern({op, a, binary ? b : 0});
}

Program compile(const Expression& expression) {
  const std::vector<Expression::Term>& terms = expression.terms();
  constexpr Id unused = -1;
  std::vector<Id> last_use(terms.size(), unused);
  for (Id t = static_cast<Id>(terms.size()) - 1; t >= 0; --t) {
    if (terms[t].op == Opcode::emit) last_use[t] = t;
    for (int k = 0; last_use[t] != unused && k < operand_count(terms[t].op); ++k) {
      Id& use = last_use[k == 0 ? terms[t].a : terms[t].b];
      use = std::max(use, t);
    }
  }

  Program program;
  std::vector<std::uint16_t> home(terms.size()), vacant;
  for (Id t = 0; t < std::ssize(terms); ++t) {
    if (last_use[t] == unused) continue;
    const Expression::Term& term = terms[t];
    const int operands = operand_count(term.op);
    if (operands > 0 && last_use[term.a] == t) vacant.push_back(home[term.a]);
    if (operands > 1 && last_use[term.b] == t && term.b != term.a) vacant.push_back(home[term.b]);
    if (term.op != Opcode::emit) {
      if (vacant.empty()) vacant.push_back(program.registers++);
      home[t] = vacant.back();
      vacant.pop_back();
    }
    const auto second = operands > 1 ? home[term.b] : static_cast<std::uint16_t>(term.slot);
    program.instructions.push_back({term.op, home[t], home[term.a], second, term.number});
  }
  require(program.registers <= FormulaLimits::registers,
          "formula: it has too many intermediate results; split it into several nodes");
  return program;
}

}  // namespace knode::detail::arrays
