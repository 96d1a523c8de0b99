#pragma once

// Estimates whether compiling a kernel for a GPU saves more time than it costs.

#include <knode/expression/detail/program.hpp>
#include <knode/fusion/detail/tiling.hpp>

namespace knode::detail::fusion {

enum class Payoff {
  none,   ///< The code is so long that compiling it would take far more time than it saves.
  small,  ///< Compiling pays off if other kernels are compiled too, or in a long run.
  large,  ///< Compiling pays off because of the batch, or because each lane has much to do.
  clear   ///< Compiling pays off even for a single batch entry.
};

Payoff payoff(const expression::Program& program, const Tiling& tiling, Index batch);

}  // namespace knode::detail::fusion
