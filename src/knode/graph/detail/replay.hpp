#pragma once

#include <knode/config.hpp>

#include <functional>
#include <memory>

namespace knode::detail::graph {

/// A sequence of launches that is always the same. On CUDA its first run is direct, which loads
/// the kernels and warms up the libraries; its second is captured as a graph; the rest are replays.
class Replay {
 public:
  /// Whether launches can be captured now. If not, every run is direct.
  static bool is_available();

  /// Has the work of `launch` done on the instance. Returns whether that took a single launch.
  bool run(const ExecutionSpace& space, const std::function<void()>& launch);

 private:
  bool warm_ = false;
  std::shared_ptr<void> executable_;
};

}  // namespace knode::detail::graph
