#pragma once

#include <knode/graph/graph.hpp>

#include <functional>

namespace knode {

/// The split under which the gradient of a graph's objective is found soonest, by `balance`. The
/// workers are each rank's device and, beside a GPU, its host threads. `build` makes the graph for
/// a split, several times over; the reference must be good until the next call. Every rank calls
/// this, and gets the same result.
Split balanced_split(const std::function<const Graph&(const Split&)>& build);

}  // namespace knode
