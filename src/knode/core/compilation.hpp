#pragma once

namespace knode {

/// Chooses which fused kernels are compiled at run time, with NVRTC. The other kernels are
/// interpreted. On a CPU, all of them are interpreted.
enum class Compilation {
  /// Compiles the kernels that have enough work, if NVRTC is available. The environment variable
  /// KNODE_COMPILE can change that to "never" or "always".
  automatic,
  never,
  always  ///< On CUDA, a kernel that cannot be compiled causes a ComputeError.
};

}  // namespace knode
