#pragma once

#include <knode/config.hpp>

#include <functional>
#include <memory>

namespace knode::detail::graph {

/// Runs a sequence of launches that is always the same. On CUDA, the first run is direct, which
/// loads the kernels and warms up the libraries. The second run is captured as a CUDA graph, and
/// all later runs replay that graph.
class Replay {
 public:
  /// Returns whether launches can be captured at the moment. If not, every run is direct.
  static bool is_available();

  /// Queues the work of `launch` on the instance. Returns whether it was launched as a CUDA graph.
  bool run(const ExecutionSpace& space, const std::function<void()>& launch);

 private:
  bool warm_ = false;
  std::shared_ptr<void> executable_;
};

}  // namespace knode::detail::graph
