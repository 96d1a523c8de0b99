#pragma once

// The kernels of oscillated_spectrum. A path leads from one source to one detector.

#include <knode/graph/node.hpp>

namespace knode::detail::neutrino {

struct PathInputs {
  /// The positions of the node's inputs. `turns` times a splitting and a baseline is the phase over
  /// pi.
  enum Position { amplitudes, splittings, baselines, weights, turns, flux };
};

void sum_paths(const Context& context, const Frame& frame);
void sum_paths_backward(const Context& context, const Frame& frame);

}  // namespace knode::detail::neutrino
