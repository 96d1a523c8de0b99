#pragma once

// The functions of an Expression. They have the names and the meanings that they have in formulas.

#include <knode/expression/expression.hpp>

#include <string>
#include <vector>

namespace knode {

Expression abs(const Expression& a);
Expression sign(const Expression& a);
Expression floor(const Expression& a);
Expression sqrt(const Expression& a);
Expression exp(const Expression& a);
Expression expm1(const Expression& a);
Expression log(const Expression& a);
Expression log1p(const Expression& a);
Expression log2(const Expression& a);
Expression log10(const Expression& a);
Expression sin(const Expression& a);
Expression cos(const Expression& a);
Expression tan(const Expression& a);
Expression asin(const Expression& a);
Expression acos(const Expression& a);
Expression atan(const Expression& a);
Expression sinh(const Expression& a);
Expression cosh(const Expression& a);
Expression tanh(const Expression& a);
Expression asinh(const Expression& a);
Expression acosh(const Expression& a);
Expression atanh(const Expression& a);
Expression erf(const Expression& a);
Expression erfc(const Expression& a);
/// Returns exp(a^2) erfc(a), which does not underflow for a large a.
Expression erfcx(const Expression& a);
Expression lgamma(const Expression& a);
/// Returns 1 where `a` is neither infinite nor NaN, and 0 elsewhere.
Expression isfinite(const Expression& a);

Expression pow(const Expression& a, const Expression& b);
Expression atan2(const Expression& a, const Expression& b);
Expression hypot(const Expression& a, const Expression& b);
Expression min(const Expression& a, const Expression& b);
Expression max(const Expression& a, const Expression& b);
Expression equal(const Expression& a, const Expression& b);
Expression not_equal(const Expression& a, const Expression& b);

/// Returns a * b + c, rounded once.
Expression fma(const Expression& a, const Expression& b, const Expression& c);

/// Returns `then` where the condition is not 0, and `otherwise` elsewhere. The branch that is not
/// taken may be NaN, and affects neither the value nor the derivative.
Expression where(const Expression& condition, const Expression& then, const Expression& otherwise);

/// Returns the value, and reports a fault with this message at each element where the condition is
/// 0. In the message, "{0}" stands for the element and "{1}" for the element counted from 1. If
/// several checks fail at one element, the innermost one is reported. A check also applies in a
/// branch of `where` that is not taken.
Expression check(const Expression& value, const Expression& condition, const std::string& message);

/// The derivative of a value with respect to one of the expressions that it is made of.
struct Slope {
  Expression variable, derivative;
};

/// Returns the value, with these derivatives in place of those that the chain rule would give. If
/// the list is empty, the value counts as a constant.
Expression with_derivatives(const Expression& value, const std::vector<Slope>& slopes);

}  // namespace knode
