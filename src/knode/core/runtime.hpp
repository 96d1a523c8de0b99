#pragma once

#include <knode/config.hpp>

#include <string>

namespace knode {

/// Keeps Kokkos initialised while it lives, for programs that do not include Kokkos themselves.
/// It must outlive every Evaluator.
class Runtime {
 public:
  /// Takes Kokkos's own flags out of the command line.
  Runtime(int& argc, char** argv);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
};

/// The instance that is used where the caller names none.
const ExecutionSpace& default_space();

/// Waits for the work that was put on this instance.
void fence(const ExecutionSpace& space);

struct BackendInfo {
  std::string name;    ///< "Cuda", "OpenMP" or "Serial"
  std::string device;  ///< the GPU's or the CPU's model
  int threads = 1;
  std::string kokkos_version;
};

BackendInfo backend_info();

}  // namespace knode
