#pragma once

// A formula as a list of terms, each made from earlier ones.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace knode::detail::arrays {

enum class Opcode : std::uint16_t {
  // No operand.
  load,
  constant,
  // One.
  emit,
  negate,
  abs,
  sign,
  floor,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  erf,
  erfc,
  lgamma,
  digamma,
  // Two.
  add,
  subtract,
  multiply,
  divide,
  power,
  atan2,
  min,
  max,
  less,
  less_equal,
  equal,
  gate  ///< a * b, but 0 if either is 0, whatever the other
};

constexpr int operand_count(Opcode op) { return op < Opcode::emit ? 0 : op < Opcode::add ? 1 : 2; }

class Expression {
 public:
  /// The position of a term.
  using Id = int;

  struct Term {
    Opcode op;
    Id a = 0, b = 0;
    int slot = 0;  ///< which input a load reads, or which result an emit writes
    double number = 0;
  };

  const std::vector<Term>& terms() const { return terms_; }

  /// Equal terms are made once, and arithmetic on numbers is done at once.
  Id make(Opcode op, Id a, Id b = 0);
  Id number(double value) { return intern({.op = Opcode::constant, .number = value}); }
  Id load(int input) { return intern({.op = Opcode::load, .slot = input}); }
  void emit(int result, Id value) { intern({.op = Opcode::emit, .a = value, .slot = result}); }

 private:
  Id intern(const Term& term);
  Id integer_power(Id base, int exponent);

  std::vector<Term> terms_;
  std::map<std::tuple<Opcode, Id, Id, int, std::uint64_t>, Id> known_;
};

struct FormulaLimits {
  static constexpr int characters = 8192, nesting = 64, names = 63, terms = 500;
  static constexpr int registers = 1024;
};

struct ParsedFormula {
  Expression expression;
  Expression::Id root = 0;
  std::vector<std::string> names;  ///< of its inputs, in the order of their first use
};

/// `pi` is the number unless `pi_is_name`.
ParsedFormula parse_formula(std::string_view text, bool pi_is_name);

/// An expression that emits, for each wanted input k, result k: the derivative with respect to it
/// times the seed, which is one more input after the formula's own.
Expression differentiate(const ParsedFormula& formula, const std::vector<bool>& wanted);

/// A term with registers in place of positions.
struct alignas(16) Instruction {
  Opcode op;
  std::uint16_t result;
  std::uint16_t a;
  std::uint16_t b;  ///< the slot, for load and emit
  double number;
};

struct Program {
  std::vector<Instruction> instructions;
  int registers = 0;
};

/// Only what the emits need, in as few registers as its order allows.
Program compile(const Expression& expression);

}  // namespace knode::detail::arrays
