#pragma once

#include <knode/graph/graph.hpp>

#include <functional>

namespace knode {

/// Returns the split with which the gradient of a graph's objective is computed fastest, as
/// `balance` finds it. The workers are the ranks' devices, and also the host threads of a rank that
/// has a GPU. `build` is called several times, and makes the graph for a given split. The reference
/// that it returns must stay valid until its next call. Every rank must call this function, and all
/// get the same result.
Split balanced_split(const std::function<const Graph&(const Split&)>& build);

}  // namespace knode
