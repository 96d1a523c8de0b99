#pragma once

// The resources that a launch needs on a GPU. The tests compare them with the limits of GPUs that
// the tests do not run on.

namespace knode::detail {

struct GpuLaunch {
  const char* label;
  /// The threads of a block, and its bytes of shared memory, both static and dynamic.
  int threads, shared_bytes;
  /// The registers of one thread.
  int registers;
  /// The launch fails unless a multiprocessor can hold this many blocks at the same time.
  int resident_blocks;
};

/// If this function is set, it is called for every kernel that knode launches on a GPU.
inline void (*gpu_launch_observer)(const GpuLaunch&) = nullptr;

}  // namespace knode::detail
