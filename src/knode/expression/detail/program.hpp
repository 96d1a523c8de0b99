#pragma once

#include <knode/expression/detail/instruction.hpp>
#include <knode/expression/detail/tape.hpp>

namespace knode::detail::expression {

/// What becomes of a term: `op` is emit, require or require_finite, and `slot` is the number of the
/// output or of the check.
struct Sink {
  Opcode op;
  Id term;
  int slot;
};

struct Program {
  std::vector<Instruction> instructions;
  int registers = 0;
};

struct ProgramOptions {
  /// Whether an output that is a `gate` is left to the one who adds it up.
  bool emit_products = false;
  /// Whether a register is used again once its value is no longer needed.
  bool reuse_registers = true;
  /// The input that differs among elements which are interpreted together, if only one does.
  int only_varying_input = -1;
};

/// The instructions that the sinks need. At one term, the sinks keep their order.
Program compile(const Tape& tape, std::vector<Sink> sinks, const ProgramOptions& options = {});

}  // namespace knode::detail::expression
