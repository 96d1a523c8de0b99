#pragma once

#include <knode/config.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace knode {

/// What is left empty comes from Kokkos's environment variables, or else has its default.
struct RuntimeOptions {
  std::optional<int> threads;
  std::optional<int> device;  ///< the number of the GPU
};

/// Keeps Kokkos initialised while it lives, for programs that do not include Kokkos themselves.
/// It must outlive every Evaluator.
class Runtime {
 public:
  /// Takes Kokkos's own flags out of the command line.
  Runtime(int& argc, char** argv);
  /// For a guest in another program. It changes neither the environment nor OpenMP's thread count.
  explicit Runtime(const RuntimeOptions& options);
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

namespace detail {

/// The number of the default instance's GPU, and its cudaStream_t. Both are 0 on a CPU.
int device_number();
std::uintptr_t stream_handle();

/// Makes that GPU the calling thread's current one while it lives.
class DeviceScope {
 public:
  DeviceScope();
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  [[maybe_unused]] int before_ = 0;
};

/// On a GPU an instance with a stream of its own, and on a CPU the default one.
std::shared_ptr<const ExecutionSpace> another_space();

/// The threads of the instance on a CPU, and those of Kokkos's host back end beside a GPU.
int host_threads(const ExecutionSpace& space);

/// Lets the calling thread run on all cores of the process, and returns their number. A new thread
/// inherits the cores of its parent, which OMP_PROC_BIND may have narrowed to one.
int unbind_thread();

/// Calls body(0) to body(count - 1) on those threads, and waits for them but not for a GPU.
void on_host_threads(const char* label, const ExecutionSpace& space, int count,
                     const std::function<void(int)>& body);

}  // namespace detail

}  // namespace knode
