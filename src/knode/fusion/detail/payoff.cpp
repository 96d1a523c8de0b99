#include <knode/core/context.hpp>
#include <knode/fusion/detail/payoff.hpp>

#include <algorithm>

namespace knode::detail::fusion {

Payoff payoff(const expression::Program& program, const Tiling& tiling, Index batch) {
  // An H100 interprets this many instructions in about 0.1 ms.
  constexpr double worth_compiling = 1 << 25;
  // A single lane takes the same time for this many instructions.
  constexpr Index long_wait = 1 << 10;
  // Up to this cost, NVRTC takes less than a second. Above it, the time grows nearly as the square
  // of the cost.
  constexpr double quick_to_compile = 2000;

  const double length = std::max(program.cost / quick_to_compile, 1.0);
  const double enough = worth_compiling * length * length;
  const Index steps = std::ssize(program.instructions);
  const double work =
      static_cast<double>(tiling.kept_size * tiling.summed_size) * static_cast<double>(steps);
  if (work >= enough) return Payoff::clear;
  if (work * static_cast<double>(batch) >= enough) return Payoff::large;
  if (program.cost > quick_to_compile) return Payoff::none;
  const Index for_a_lane = ceil_div(std::min(tiling.length, tiling.summed_size), tiling.lanes);
  return for_a_lane * steps >= long_wait ? Payoff::large : Payoff::small;
}

}  // namespace knode::detail::fusion
