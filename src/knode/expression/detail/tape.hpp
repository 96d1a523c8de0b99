#pragma once

// A Tape is what an Expression refers to: a list of terms, each of which is made from earlier ones.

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

/// The position of a term on its tape.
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

  /// Returns the term for an operation. An equal term is reused if there is one, and an operation
  /// on constants is folded into a constant.
  Id make(Opcode op, Id a, Id b = 0, Id c = 0, const char* message = nullptr);
  Id number(double value) { return intern({.op = Opcode::constant, .number = value}); }
  Id load(int input) { return intern({.op = Opcode::load, .input = input}); }
  /// Returns the term's value if it is a constant.
  std::optional<double> known(Id id) const;

  /// Returns, for each term, whether it is one of the roots or feeds one of them. If `is_leaf` is
  /// given, the search does not go past the terms for which it holds.
  std::vector<bool> needed(std::span<const Id> roots,
                           const std::function<bool(Id)>& is_leaf = {}) const;

  /// Returns the term that replaces a term of the source in a copy, or nothing to copy that term as
  /// it is.
  using Substitute = std::function<std::optional<Id>(Id)>;
  /// Copies the terms of `source` for which `wanted` holds, and returns the position of each copy.
  std::vector<Id> copy(const Tape& source, const std::vector<bool>& wanted,
                       const Substitute& substitute = {});
  /// Copies an expression unless it is already on this tape, and returns its position.
  Id copy(const Expression& expression);

  /// Applies an operation to expressions, whose terms it first copies onto one tape.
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

/// Returns the expression with its inputs replaced by these expressions.
Expression substitute(const Expression& expression, std::span<const Expression> inputs);

/// Returns the expression's value if it is a constant.
inline std::optional<double> known(const Expression& expression) {
  return Tape::number_in(expression);
}

/// Returns the derivative of lgamma.
Expression digamma(const Expression& a);

/// Returns a copy of a check's message that lasts as long as the process. Equal messages get the
/// same address. Throws an InputError if the message's braces are wrong.
const char* interned_message(const std::string& message);

/// A fused group and a formula may have up to `terms` terms. The expression of a single node may be
/// longer, up to `node_terms`.
struct ExpressionLimits {
  static constexpr int terms = 500, node_terms = 20'000, inputs = 96;
};

/// Returns a term for each of the `wanted` inputs: the sum over the roots of the root's seed times
/// its derivative with respect to that input. The new terms are added to the tape.
std::vector<Id> differentiate(Tape& tape, std::span<const Id> roots, std::span<const Id> seeds,
                              std::span<const int> wanted);

}  // namespace knode::detail::expression
