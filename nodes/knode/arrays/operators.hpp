#pragma once

// Operators and mathematical functions of Values, with NumPy's broadcasting. At least one operand
// must be a Value, and the others may be numbers. Each call adds a node, which an Evaluator fuses
// with its neighbours. An element of a result that is not finite is a fault.

#include <knode/arrays/functions.hpp>

namespace knode {

Value operator-(const Operand& a);
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);

/// Comparisons give 1 where they hold, and 0 elsewhere. `a == b` tells whether two Values are the
/// same handle, so elements are compared with `equal` and `not_equal`.
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value equal(const Operand& a, const Operand& b);
Value not_equal(const Operand& a, const Operand& b);

/// These are the logical and, or and not, as in NumPy. Any number but 0 counts as true.
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator~(const Operand& a);

/// Returns `then` where the condition is not 0, and `otherwise` elsewhere. The operators, functions
/// and formulas that a branch is made of may be NaN where that branch is not taken, as in `where(x
/// > 0, log(x), 0)`.
Value where(const Operand& condition, const Operand& then, const Operand& otherwise);

// `exp` is in functions.hpp.
Value abs(const Operand& a);
Value sign(const Operand& a);
Value floor(const Operand& a);
Value sqrt(const Operand& a);
Value expm1(const Operand& a);
Value log(const Operand& a);
Value log1p(const Operand& a);
Value log2(const Operand& a);
Value log10(const Operand& a);
Value sin(const Operand& a);
Value cos(const Operand& a);
Value tan(const Operand& a);
Value asin(const Operand& a);
Value acos(const Operand& a);
Value atan(const Operand& a);
Value sinh(const Operand& a);
Value cosh(const Operand& a);
Value tanh(const Operand& a);
Value asinh(const Operand& a);
Value acosh(const Operand& a);
Value atanh(const Operand& a);
Value erf(const Operand& a);
Value erfc(const Operand& a);
Value erfcx(const Operand& a);
Value lgamma(const Operand& a);

Value pow(const Operand& a, const Operand& b);
Value atan2(const Operand& a, const Operand& b);
Value hypot(const Operand& a, const Operand& b);
Value min(const Operand& a, const Operand& b);
Value max(const Operand& a, const Operand& b);

}  // namespace knode
