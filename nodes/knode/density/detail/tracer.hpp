#pragma once

#include <knode/density/detail/calculus.hpp>

namespace knode::detail::density {

/// Turns the values that a user has computed from the symbols of observables into expressions.
class Tracer {
 public:
  /// Adds a variable for each of the model's observables, with the observable's index as its
  /// number. An array that is computed from one of the `columns` counts as computed from that
  /// observable.
  Tracer(Calculus& calculus, const Model& model, std::map<std::string, Value> columns);

  /// Returns whether the value depends on an observable.
  bool is_per_event(const Value& value);
  /// Returns the expression of an operand that is one number.
  Expression operator()(const Operand& operand);
  /// Returns an expression for each number in a list of scalars and vectors.
  std::vector<Expression> elements(const Operands& operands);
  /// Returns a factor's formula, whether that is given as a text or as a Value.
  Expression formula(const Factor& factor);

 private:
  using Key = std::pair<int, int>;

  std::optional<Variable> observable_of(const Value& value) const;
  Expression traced(const Value& value);
  Expression picked(const Value& vector, const Expression& index);

  Calculus& calculus_;
  std::vector<std::string> names_;
  std::map<std::string, Value> columns_;
  std::map<Key, bool> per_event_;
  std::map<Key, Expression> traced_;
};

/// The op of a symbol's node.
inline constexpr const char* symbol_op = "observable";

/// Returns the numbers of a value that is an input from the host, and null for any other value.
const HostArray* numbers_of(const Value& value);

}  // namespace knode::detail::density
