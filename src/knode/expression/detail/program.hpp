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
  /// Whether the caller looks for NaN in this output, and then computes it again without this flag.
  /// The gates that lead only to such outputs become plain products, which are faster.
  bool is_retried = false;
};

struct Program {
  std::vector<Instruction> instructions;
  int registers = 0;
  /// The cost of one element, roughly in additions. Uniform instructions do not count.
  int cost = 0;
};

struct ProgramOptions {
  /// Whether an output that is a `gate` is left to the one who adds it up.
  bool emit_gates = false;
  /// Whether a register is used again once its value is no longer needed.
  bool reuse_registers = true;
  /// Whether an input is the same for all elements that are computed together. If this is empty,
  /// none is.
  std::function<bool(int)> is_uniform;
};

/// The instructions that the sinks need. At one term, the sinks keep their order.
Program compile(const Tape& tape, std::vector<Sink> sinks, const ProgramOptions& options = {});

}  // namespace knode::detail::expression
