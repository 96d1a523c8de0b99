#pragma once

// An expression is a function of a few numbers, which a node applies to each element of its inputs.
// The mathematical functions for expressions are in functions.hpp.

#include <array>
#include <memory>

namespace knode {
namespace detail::expression {
class Tape;
}

/// A number, an input, or an operation on other expressions. Building an expression computes
/// nothing.
class Expression {
 public:
  Expression(double number = 0) : number_(number) {}

  /// Returns the expression for one element of the input at this position in a node's list of
  /// inputs.
  static Expression input(int position);

  /// Returns the first `count` inputs, as in `const auto [x, y] = Expression::inputs<2>()`.
  template <int count>
  static std::array<Expression, count> inputs() {
    std::array<Expression, count> all;
    for (int k = 0; k < count; ++k) all[k] = input(k);
    return all;
  }

 private:
  friend class detail::expression::Tape;

  std::shared_ptr<detail::expression::Tape> tape_;  ///< null for a number
  int term_ = 0;
  double number_ = 0;
};

Expression operator-(const Expression& a);
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);

/// Comparisons give 1 where they hold, and 0 elsewhere.
Expression operator<(const Expression& a, const Expression& b);
Expression operator<=(const Expression& a, const Expression& b);
Expression operator>(const Expression& a, const Expression& b);
Expression operator>=(const Expression& a, const Expression& b);

/// These are the logical and, or and not, written as in NumPy. Any number but 0 counts as true.
Expression operator&(const Expression& a, const Expression& b);
Expression operator|(const Expression& a, const Expression& b);
Expression operator~(const Expression& a);

}  // namespace knode
