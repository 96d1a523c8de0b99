#pragma once

// The one table of operations, which serves the interpreters, the derivative and the source
// printer.

#include <cstdint>
#include <string_view>

// X(name, operands, cost, strict, value, derivatives...)
//   cost         roughly, in additions
//   strict       the result is surely not finite if one of the first so many operands is not
//   value        C++ and CUDA of the operands a, b and c
//   derivatives  Expressions of the operands and the result y, one for each operand
// clang-format off
#define KNODE_OPERATIONS(X)                                                                        \
  X(negate,        1,   1, 1, -a,                      -1)                                         \
  X(abs,           1,   1, 1, ::fabs(a),               sign(a))                                    \
  X(sign,          1,   2, 0, a > 0 ? 1.0 : a < 0 ? -1.0 : a, 0)                                   \
  X(floor,         1,   2, 1, ::floor(a),              0)                                          \
  X(sqrt,          1,  16, 1, ::sqrt(a),               0.5 * (1 / y))                              \
  X(exp,           1,  30, 0, ::exp(a),                y)                                          \
  X(expm1,         1,  40, 0, ::expm1(a),              exp(a))                                     \
  X(log,           1,  40, 1, ::log(a),                1 / a)                                      \
  X(log1p,         1,  50, 1, ::log1p(a),              1 / (1 + a))                                \
  X(log2,          1,  40, 1, ::log2(a),               std::numbers::log2e / a)                    \
  X(log10,         1,  40, 1, ::log10(a),              std::numbers::log10e / a)                   \
  X(sin,           1,  40, 1, sine(a),                 cos(a))                                     \
  X(cos,           1,  40, 1, cosine(a),               -sin(a))                                    \
  X(tan,           1,  60, 1, ::tan(a),                1 + y * y)                                  \
  X(asin,          1,  60, 1, ::asin(a),               1 / sqrt(1 - a * a))                        \
  X(acos,          1,  60, 1, ::acos(a),               -1 / sqrt(1 - a * a))                       \
  X(atan,          1,  60, 0, ::atan(a),               1 / (1 + a * a))                            \
  X(sinh,          1,  60, 1, ::sinh(a),               cosh(a))                                    \
  X(cosh,          1,  60, 1, ::cosh(a),               sinh(a))                                    \
  X(tanh,          1,  60, 0, ::tanh(a),               1 / (cosh(a) * cosh(a)))                    \
  X(asinh,         1,  80, 1, ::asinh(a),              1 / hypot(1, a))                            \
  X(acosh,         1,  80, 1, ::acosh(a),              1 / (sqrt(a - 1) * sqrt(a + 1)))            \
  X(atanh,         1,  80, 1, ::atanh(a),              1 / ((1 - a) * (1 + a)))                    \
  X(erf,           1,  60, 0, ::erf(a),                2 * std::numbers::inv_sqrtpi * exp(-(a * a))) \
  X(erfc,          1,  80, 0, ::erfc(a),               -2 * std::numbers::inv_sqrtpi * exp(-(a * a))) \
  X(lgamma,        1, 200, 1, log_gamma(a),            digamma(a))                                 \
  X(erfcx,         1,  50, 0, a,                       2 * (a * y - std::numbers::inv_sqrtpi))     \
  X(wofz_real,     2,  80, 0, a,                       wofz_slope(a, b).real, -wofz_slope(a, b).imag) \
  X(wofz_imag,     2,  80, 0, a,                       wofz_slope(a, b).imag, wofz_slope(a, b).real) \
  X(stop_gradient, 1,   0, 1, a,                       0)                                          \
  X(add,           2,   1, 2, a + b,                   1, 1)                                       \
  X(subtract,      2,   1, 2, a - b,                   1, -1)                                      \
  X(multiply,      2,   1, 2, a * b,                   b, a)                                       \
  X(divide,        2,  16, 1, a / b,                   1 / b, -(y * (1 / b)))                      \
  X(pow,           2, 120, 0, ::pow(a, b),             gate(b, pow(a, b - 1)), gate(y, log(a)))    \
  X(atan2,         2,  80, 0, ::atan2(a, b),           b / (a * a + b * b), -a / (a * a + b * b))  \
  X(hypot,         2,  30, 2, ::hypot(a, b),           a / y, b / y)                               \
  X(min,           2,   2, 0, a < b || a != a ? a : b, a <= b, b < a)                              \
  X(max,           2,   2, 0, a > b || a != a ? a : b, b <= a, a < b)                              \
  X(less,          2,   1, 0, a < b ? 1.0 : 0.0,       0, 0)                                       \
  X(less_equal,    2,   1, 0, a <= b ? 1.0 : 0.0,      0, 0)                                       \
  X(equal,         2,   1, 0, a == b ? 1.0 : 0.0,      0, 0)                                       \
  X(not_equal,     2,   1, 0, a != b ? 1.0 : 0.0,      0, 0)                                       \
  X(logical_and,   2,   1, 0, either_is_zero(a, b) ? 0.0 : 1.0, 0, 0)                              \
  X(logical_or,    2,   1, 0, a != 0 || b != 0 ? 1.0 : 0.0, 0, 0)                                  \
  X(gate,          2,   2, 0, either_is_zero(a, b) ? 0.0 : a * b, b, a)                            \
  X(check,         2,   0, 1, a,                       1, 0)                                       \
  X(where,         3,   1, 0, a != 0 ? b : c,          0, not_equal(a, 0), equal(a, 0))            \
  X(divide_with,   3,  16, 1, a / b,                   c, -(y * c), 0)                             \
  X(fma,           3,   1, 3, ::fma(a, b, c),          b, a, 1)                                    \
  X(multiply_add,  3,   1, 3, multiply_add(a, b, c),   b, a, 1)                                    \
  X(gate_add,      3,   2, 0, either_is_zero(a, b) ? c : multiply_add(a, b, c), b, a, 1)           \
  X(with_slope,    3,   0, 1, a,                       1, c, 0)
// clang-format on

namespace knode::detail::expression {

/// `gate` is a product that is 0 if either factor is 0, even if the other is NaN. `gate_add` adds
/// such a product to a third operand. The chain rule multiplies with these two. So a branch of
/// `where` that is not taken has the derivative 0, and so has sqrt(p * x) at x = 0.
///
/// `divide_with` is a quotient that is given the reciprocal of its divisor as a third operand.
///
/// `erfcx` of a >= 0, and the two parts of Faddeeva's function of a + i b with b >= 0, are macros.
/// A Program has their `expansion` in their place, so their value in the table is never used.
///
/// `check`, `stop_gradient` and `with_slope` return their first operand unchanged. They are marks
/// that control faults and derivatives, and never appear in a Program.
enum class Opcode : std::uint8_t {
#define KNODE_NAME(name, ...) name,
  KNODE_OPERATIONS(KNODE_NAME)
#undef KNODE_NAME
  // The leaves of an expression.
  load,
  constant,
  // Only Programs have these.
  emit,          ///< writes or adds a to an output
  emit_gate,     ///< the same for gate(a, b), which is added as by gate_add
  emit_product,  ///< the same for a * b, which is added as by multiply_add
  require,       ///< a must not be 0
  require_finite
};

struct Operation {
  std::string_view name;
  int operands, cost, strict;
  std::string_view source;
};

inline const Operation& operation(Opcode op) {
  static constexpr Operation table[] = {
#define KNODE_ROW(name, operands, cost, strict, value, ...) {#name, operands, cost, strict, #value},
      KNODE_OPERATIONS(KNODE_ROW)
#undef KNODE_ROW
          {"load"},
      {"constant"},
      {"emit", 1},
      {"emit_gate", 2},
      {"emit_product", 2},
      {"require", 1},
      {"require_finite", 1}};
  return table[static_cast<int>(op)];
}

inline bool is_macro(Opcode op) { return op >= Opcode::erfcx && op <= Opcode::wofz_imag; }

inline bool is_mark(Opcode op) {
  return op == Opcode::check || op == Opcode::stop_gradient || op == Opcode::with_slope;
}

}  // namespace knode::detail::expression
