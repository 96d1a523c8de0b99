#pragma once

// The instructions of a Program, and the interpreter that keeps its registers in an array.

#include <knode/expression/detail/arithmetic.hpp>

#include <cstring>

namespace knode::detail::expression {

/// A term whose operands and result are registers, and not positions on a tape.
struct alignas(16) Instruction {
  Opcode op;
  /// Whether the result is the same for all elements that are interpreted together.
  bool uniform;
  /// The register of the result. For an instruction that has no result, it is the number of the
  /// output or of the check.
  std::uint16_t result;
  /// The registers of the first two operands. For a load, `a` is the number of the input.
  std::uint16_t a, b;
  /// The register of the third operand, or the bits of a constant.
  std::uint64_t c;

  KNODE_INLINE double number() const {
    double value = 0;
    std::memcpy(&value, &c, sizeof(value));
    return value;
  }
};

KNODE_OUTLINE void apply_to_all(Opcode op, const double* a, const double* b, const double* c,
                                double* result, int count) {
  with_function(op, [&](auto function) {
    constexpr int operands = decltype(function)::operands;
    KNODE_NO_UNROLL
    for (int k = 0; k < count; ++k)
      result[k] = function(a[k], operands > 1 ? b[k] : 0, operands > 2 ? c[k] : 0);
  });
}

/// Runs the instructions for W elements. load(input, k) returns element k of an input, and
/// use(instruction, a, b) gets the registers of each instruction that has no result.
template <int W, class Load, class Use>
KNODE_INLINE void interpret(const Instruction* next, const Instruction* end, double (*registers)[W],
                            Load load, Use use) {
  KNODE_NO_UNROLL
  for (; next < end; ++next) {
    const Instruction step = *next;
    if (step.op > Opcode::constant) {
      use(step, registers[step.a], registers[step.b]);
      continue;
    }
    double* result = registers[step.result];
    const int count = step.uniform ? 1 : W;  // NOLINT(bugprone-branch-clone): W may be 1
    if (step.op == Opcode::load) {
      for (int k = 0; k < count; ++k) result[k] = load(step.a, k);
    } else if (step.op == Opcode::constant) {
      result[0] = step.number();
    } else if constexpr (W == 1) {
      const double a = *registers[step.a], b = *registers[step.b], c = *registers[step.c];
      with_function(step.op, [&](auto function) { *result = function(a, b, c); });
    } else {
      apply_to_all(step.op, registers[step.a], registers[step.b], registers[step.c], result, count);
    }
    if (W > 1 && step.uniform) {
      const double value = result[0];
      for (int k = 0; k < W; ++k) result[k] = value;
    }
  }
}

}  // namespace knode::detail::expression
