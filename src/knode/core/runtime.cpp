#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>

#include <Kokkos_Core.hpp>

#include <cstdlib>
#include <fstream>
#include <optional>

namespace knode {
namespace {

std::string device_name() {
#ifdef KNODE_BACKEND_CUDA
  return default_space().cuda_device_prop().name;
#else
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
#endif
}

}  // namespace

Runtime::Runtime(int& argc, char** argv) {
#ifdef KNODE_BACKEND_CUDA
  // Without a GPU, Kokkos would abort.
  int devices = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&devices); error != cudaSuccess) {
    throw ComputeError(detail::text("this build needs a CUDA device: ", cudaGetErrorString(error)));
  }
#endif
  // Standard error is for errors, not for Kokkos's advice on thread binding.
  setenv("KOKKOS_DISABLE_WARNINGS", "1", 0);
  Kokkos::initialize(argc, argv);
}

Runtime::~Runtime() { Kokkos::finalize(); }

const ExecutionSpace& default_space() {
  static std::optional<ExecutionSpace> space;
  if (!space) {
    detail::require(Kokkos::is_initialized(),
                    "Kokkos is not initialised: create a knode::Runtime first");
    space.emplace();
    Kokkos::push_finalize_hook([] { space.reset(); });
  }
  return *space;
}

void fence(const ExecutionSpace& space) {
  static const std::string label = "knode::fence";
  space.fence(label);
}

BackendInfo backend_info() {
  return {ExecutionSpace::name(), device_name(), default_space().concurrency(),
          detail::text(KOKKOS_VERSION_MAJOR, '.', KOKKOS_VERSION_MINOR, '.', KOKKOS_VERSION_PATCH)};
}

}  // namespace knode
