#pragma once

// What an Expression refers to: a list of terms, each made from earlier ones.

#include <knode/expression/detail/opcodes.hpp>
#include <knode/expression/expression.hpp>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace knode::detail::expression {

/// The position of a term.
using Id = int;

struct Term {
  Opcode op;
  std::array<Id, 3> all_operands{};
  int input = 0;                  ///< of a load
  double number = 0;              ///< of a constant
  const char* message = nullptr;  ///< of a check

  std::span<const Id> operands() const {
    return std::span(all_operands).first(operation(op).operands);
  }
};

class Tape {
 public:
  Id size() const { return static_cast<Id>(terms_.size()); }
  const Term& operator[](Id id) const { return terms_[id]; }

  /// Equal terms are made once, and operations on numbers are done at once.
  Id make(Opcode op, Id a, Id b = 0, Id c = 0, const char* message = nullptr);
  Id number(double value) { return intern({.op = Opcode::constant, .number = value}); }
  Id load(int input) { return intern({.op = Opcode::load, .input = input}); }
  /// Empty unless the term is a constant.
  std::optional<double> known(Id id) const;

  /// Whether each term is one of the roots or feeds one. The search stops at the terms for which
  /// `is_leaf` holds, if that is given.
  std::vector<bool> needed(std::span<const Id> roots,
                           const std::function<bool(Id)>& is_leaf = {}) const;

  /// What stands for a term of another tape in a copy; empty for the term itself.
  using Substitute = std::function<std::optional<Id>(Id)>;
  /// Copies the terms of `source` for which `wanted` holds, and returns the position of each copy.
  std::vector<Id> copy(const Tape& source, const std::vector<bool>& wanted,
                       const Substitute& substitute = {});
  /// Copies an expression, unless it is on this tape already.
  Id copy(const Expression& expression);

  /// The operation on expressions, whose terms are brought onto one tape for that.
  static Expression apply(Opcode op, const Expression& a, const Expression& b = 0,
                          const Expression& c = 0, const char* message = nullptr);
  static std::optional<double> number_in(const Expression& expression);
  static Expression handle(std::shared_ptr<Tape> tape, Id id);

 private:
  Id intern(const Term& term);
  std::optional<Id> simplified(Opcode op, Id a, Id b, Id c);
  Id integer_power(Id base, int exponent);

  std::vector<Term> terms_;
  std::map<std::tuple<Opcode, std::array<Id, 3>, int, std::uint64_t, const void*>, Id> known_;
};

/// The expression with these in place of its inputs.
Expression substitute(const Expression& expression, std::span<const Expression> inputs);

/// The number that the expression is, if it is one.
inline std::optional<double> known(const Expression& expression) {
  return Tape::number_in(expression);
}

/// The derivative of lgamma.
Expression digamma(const Expression& a);

/// The message of a check, at an address that lasts. Throws if its braces are wrong.
const char* interned_message(const std::string& message);

/// Nodes are fused up to so many `terms`, and a formula may have as many. One node's expression may
/// be longer, up to `node_terms`.
struct ExpressionLimits {
  static constexpr int terms = 500, node_terms = 20'000, inputs = 96;
};

/// For each of the `wanted` inputs, the sum over the roots of seed times derivative. The terms for
/// that are added to the tape.
std::vector<Id> differentiate(Tape& tape, std::span<const Id> roots, std::span<const Id> seeds,
                              std::span<const int> wanted);

}  // namespace knode::detail::expression
