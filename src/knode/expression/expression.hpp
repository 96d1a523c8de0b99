#pragma once

// Functions of a few numbers, which nodes apply to each element of their inputs. The mathematical
// functions are in functions.hpp.

#include <array>
#include <memory>

namespace knode {
namespace detail::expression {
class Tape;
}

/// A number, an input, or an operation on other expressions. It computes nothing itself.
class Expression {
 public:
  Expression(double number = 0) : number_(number) {}

  /// An element of the input at this position in a node's list of inputs.
  static Expression input(int position);

  /// The first inputs, as in `const auto [x, y] = Expression::inputs<2>()`.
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

/// And, or and not, as in NumPy. Any number but 0 counts as true.
Expression operator&(const Expression& a, const Expression& b);
Expression operator|(const Expression& a, const Expression& b);
Expression operator~(const Expression& a);

}  // namespace knode
