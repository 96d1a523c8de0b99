#pragma once

namespace knode {

/// When fused kernels are compiled at run time, with NVRTC. The others are interpreted, as all are
/// on a CPU.
enum class Compilation {
  /// Those with enough work, if NVRTC is there and the environment variable KNODE_COMPILE is not
  /// "never". If that variable is "always", all of them.
  automatic,
  never,
  always  ///< On CUDA, it is a ComputeError if a kernel cannot be compiled.
};

}  // namespace knode
