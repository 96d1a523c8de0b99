#pragma once

// What a launch asks of a GPU. The tests hold it against the limits of GPUs that they do not run
// on.

namespace knode::detail {

struct GpuLaunch {
  const char* label;
  /// The threads of a block, and its bytes of shared memory, both static and dynamic.
  int threads, shared_bytes;
  /// Of one thread.
  int registers;
  /// The launch fails unless a multiprocessor can hold so many blocks at the same time.
  int resident_blocks;
};

/// Unless it is null, it is called for every kernel that knode launches on a GPU.
inline void (*gpu_launch_observer)(const GpuLaunch&) = nullptr;

}  // namespace knode::detail
