#pragma once

// A Program as a list of vector loops.

#include <knode/expression/detail/program.hpp>
#include <knode/fusion/detail/vector_loops.hpp>

namespace knode::detail::fusion {

struct VectorProgram {
  /// An instruction with its loop. A register below `uniforms` holds one vector_group of equal
  /// numbers, and any other register holds a tile.
  struct Step {
    Loop loop;  ///< For an output, this is the loop that adds to the partial sums.
    expression::Opcode op;
    std::uint8_t scalars;
    std::uint16_t result, a, b, c;
  };

  /// The program must not reuse any register.
  explicit VectorProgram(const expression::Program& program);

  /// The steps that are the same for all elements, and so are computed before the first tile.
  std::vector<Step> prologue;
  std::vector<Step> body;
  std::vector<double> constants;  ///< at the position `a` of their step
  int uniforms = 0, registers = 0;
};

}  // namespace knode::detail::fusion
