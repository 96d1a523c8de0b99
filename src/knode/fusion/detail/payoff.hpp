#pragma once

// Whether it pays to compile a kernel for a GPU.

#include <knode/expression/detail/program.hpp>
#include <knode/fusion/detail/tiling.hpp>

namespace knode::detail::fusion {

enum class Payoff {
  none,   ///< Its code is so long that compiling it would take far more time than it saves.
  small,  ///< It pays beside other kernels that are compiled, or in a long run.
  large,  ///< It pays because of the batch, or because single lanes have much to do.
  clear   ///< It pays for a single batch entry.
};

Payoff payoff(const expression::Program& program, const Tiling& tiling, Index batch);

}  // namespace knode::detail::fusion
