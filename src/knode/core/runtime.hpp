#pragma once

#include <knode/config.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace knode {

/// An option that is left empty comes from Kokkos's environment variables, or else has its default.
struct RuntimeOptions {
  std::optional<int> threads;
  std::optional<int> device;  ///< the number of the GPU
};

/// Keeps Kokkos initialised for as long as it exists, so that a program need not include Kokkos
/// itself. It must outlive every Evaluator.
class Runtime {
 public:
  /// Starts Kokkos, and takes Kokkos's own flags out of the command line.
  Runtime(int& argc, char** argv);
  /// Starts Kokkos inside another program, such as an interpreter. It changes neither the
  /// environment nor OpenMP's thread count.
  explicit Runtime(const RuntimeOptions& options);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
};

/// Returns the execution-space instance that is used where the caller names none.
const ExecutionSpace& default_space();

/// Waits for all work that has been queued on this instance.
void fence(const ExecutionSpace& space);

struct BackendInfo {
  std::string name;    ///< "Cuda", "OpenMP" or "Serial"
  std::string device;  ///< the GPU's or the CPU's model
  int threads = 1;
  std::string kokkos_version;
};

BackendInfo backend_info();

namespace detail {

/// Return the number of the default instance's GPU, and its cudaStream_t. Both are 0 on a CPU.
int device_number();
std::uintptr_t stream_handle();

/// Makes the default instance's GPU the calling thread's current device until the end of the scope.
class DeviceScope {
 public:
  DeviceScope();
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  [[maybe_unused]] int before_ = 0;
};

/// Returns an instance with a stream of its own on a GPU, and the default instance on a CPU.
std::shared_ptr<const ExecutionSpace> another_space();

/// Returns the number of host threads: those of the instance in a CPU build, and those of Kokkos's
/// host back end in a GPU build.
int host_threads(const ExecutionSpace& space);

/// Lets the calling thread run on all cores of the process, and returns their number. A new thread
/// needs this because it inherits the cores of its parent, which OMP_PROC_BIND may have narrowed to
/// one.
int unbind_thread();

/// Calls body(0) to body(count - 1) on the host threads. It waits for them, but not for a GPU.
void on_host_threads(const char* label, const ExecutionSpace& space, int count,
                     const std::function<void(int)>& body);

}  // namespace detail

}  // namespace knode
