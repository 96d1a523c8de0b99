#pragma once

// The loops from which a fused kernel is put together on a CPU.

#include <knode/expression/detail/opcodes.hpp>

namespace knode::detail::fusion {

/// Loops that call the C library run over whole groups of this many elements. So every element goes
/// through the same form of a function, vector or scalar, as its neighbours do.
inline constexpr int vector_group = 8;
/// A sum is kept as this many partial sums, whatever the width of the CPU's vectors.
inline constexpr int sum_parts = 32;

/// A loop over `count` elements. The result may be one of the operands.
using Loop = void (*)(const double* a, const double* b, const double* c, double* result, int count);

/// Bit k says that operand k is one number, and not an array.
using Scalars = unsigned;

/// Returns the loop result[i] = op(a[i], b[i], c[i]).
Loop operation_loop(expression::Opcode op, Scalars scalars);

/// Returns the loop result[i] = outer(inner(a[i], b[i]), c[i]), in which `swapped` exchanges the
/// operands of `outer`. It returns null unless both are among the four basic operations, or `outer`
/// joins a comparison to a condition.
Loop pair_loop(expression::Opcode outer, expression::Opcode inner, bool swapped, Scalars scalars);

/// Returns the loop that adds the value of an emit instruction to result[i % sum_parts].
Loop sum_loop(expression::Opcode op, Scalars scalars);

/// Returns the loop that sets result[0] to 0 if all elements of `a` pass a check, and to 1 if not.
Loop check_loop(expression::Opcode op);

}  // namespace knode::detail::fusion
