#pragma once

// A Program as a list of vector loops.

#include <knode/expression/detail/program.hpp>
#include <knode/fusion/detail/vector_loops.hpp>

namespace knode::detail::fusion {

struct VectorProgram {
  /// An instruction with its loop. The registers below `uniforms` hold one group of equal numbers,
  /// and the others a tile.
  struct Step {
    Loop loop;  ///< For an output, it is the one that adds to the parts of a sum.
    expression::Opcode op;
    std::uint8_t scalars;
    std::uint16_t result, a, b, c;
  };

  /// In the program, no register may be used twice.
  explicit VectorProgram(const expression::Program& program);

  /// What is the same for all elements, and so is computed before the first tile.
  std::vector<Step> prologue;
  std::vector<Step> body;
  std::vector<double> constants;  ///< at the position `a` of their step
  int uniforms = 0, registers = 0;
};

}  // namespace knode::detail::fusion
