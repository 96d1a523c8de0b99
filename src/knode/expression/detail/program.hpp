#pragma once

#include <knode/expression/detail/instruction.hpp>
#include <knode/expression/detail/tape.hpp>

namespace knode::detail::expression {

/// Says what a program does with a term. `op` is emit, require or require_finite, and `slot` is the
/// number of the output or of the check.
struct Sink {
  Opcode op;
  Id term;
  int slot;
  /// Whether the caller looks for NaN in this output, and if it finds one computes the output again
  /// without this flag. The gates that lead only to such outputs become plain products, which are
  /// faster.
  bool is_retried = false;
};

struct Program {
  std::vector<Instruction> instructions;
  int registers = 0;
  /// The cost of one element, roughly in additions. Uniform instructions do not count.
  int cost = 0;
};

struct ProgramOptions {
  /// If true, an output that is a `gate` is emitted as its two factors, so that the code which adds
  /// it up also multiplies them.
  bool emit_gates = false;
  /// Whether a register is used again once its value is no longer needed.
  bool reuse_registers = true;
  /// Returns whether an input is the same for all elements that are computed together. If this
  /// function is empty, no input is.
  std::function<bool(int)> is_uniform;
};

/// Returns the program that computes the sinks. Sinks of the same term keep their order.
Program compile(const Tape& tape, std::vector<Sink> sinks, const ProgramOptions& options = {});

}  // namespace knode::detail::expression
