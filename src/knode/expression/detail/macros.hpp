#pragma once

// Macros are the operations that are expanded into basic operations when a Program is made.

#include <knode/expression/complex.hpp>
#include <knode/expression/detail/tape.hpp>

namespace knode::detail::expression {

/// Adds the terms that compute a macro of these operands to the tape, and returns the last term.
Id expansion(Tape& tape, Opcode op, Id a, Id b);

/// These return Faddeeva's function and its derivative at x + i y, for y >= 0.
ComplexExpression upper_wofz(const Expression& x, const Expression& y);
ComplexExpression wofz_slope(const Expression& x, const Expression& y);

}  // namespace knode::detail::expression
