#include <knode/core/detail/launch.hpp>
#include <knode/core/runtime.hpp>
#include <knode/fusion/detail/compiled_kernel.hpp>
#include <knode/fusion/detail/disk_cache.hpp>
#include <knode/fusion/detail/nvrtc.hpp>
#include <knode/fusion/detail/source.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <map>
#include <semaphore>

namespace knode::detail::fusion {
namespace {

const Nvrtc& compiler() {
  static const Nvrtc nvrtc(text("libnvrtc.so.", CUDA_VERSION / 1000));
  return nvrtc;
}

// The driver is not linked, so that a program still starts on a machine without one.
template <class Function>
Function* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver ? dlsym(driver, name) : nullptr;
  if (!function) throw ComputeError(text("the CUDA driver has no function ", name));
  return reinterpret_cast<Function*>(function);
}

#define KNODE_CALL_DRIVER(name, ...)                                         \
  do {                                                                       \
    static auto* const function = driver_function<decltype(name)>(#name);    \
    if (const CUresult error = function(__VA_ARGS__); error != CUDA_SUCCESS) \
      throw ComputeError(text(#name " failed with error ", error));          \
  } while (false)

int architecture() {
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, Kokkos::device_id());
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, Kokkos::device_id());
  return 10 * major + minor;
}

std::string machine_code(const std::string& source, int target, const DiskCache& cache) {
  const std::string key = text("NVRTC ", compiler().version(), ", sm_", target, ", ", source.size(),
                               " bytes\n", source);
  if (std::optional<std::string> known = cache.find(key)) return std::move(*known);
  const int core_count = unbind_thread();
  static std::counting_semaphore<> cores(core_count);
  cores.acquire();
  const std::shared_ptr<void> turn(nullptr, [](void*) { cores.release(); });
  const std::string code = compiler().compile(source, target);
  cache.store(key, code);
  return code;
}

}  // namespace

std::shared_ptr<CompiledKernel> CompiledKernel::start(const std::string& source) {
  // A kernel that was never launched is destroyed with its last user, which then waits for the
  // compiling thread.
  static std::map<std::string, std::weak_ptr<CompiledKernel>> known;
  std::shared_ptr<CompiledKernel> kernel = known[source].lock();
  if (kernel) return kernel;
  known[source] = kernel = std::make_shared<CompiledKernel>();
  kernel->code_ = std::async(std::launch::async, machine_code, source, architecture(),
                             DiskCache(DiskCache::usual_folder()));
  return kernel;
}

bool CompiledKernel::matches_interpreter() {
  static const bool matches = [] {
    try {
      return compiler().version() == CUDA_VERSION;
    } catch (const ComputeError&) {
      return false;
    }
  }();
  return matches;
}

void CompiledKernel::load() try {
  static std::vector<std::shared_ptr<CompiledKernel>> loaded;
  loaded.push_back(shared_from_this());
  const std::string code = code_.get();
  cudaSetDevice(Kokkos::device_id());  // which makes its context the driver's current one
  CUmodule module = nullptr;
  CUfunction entry = nullptr;
  KNODE_CALL_DRIVER(cuModuleLoadData, &module, code.data());
  KNODE_CALL_DRIVER(cuModuleGetFunction, &entry, module, kernel_name);
  function_ = entry;
} catch (const ComputeError& error) {
  failure_ = error.what();
}

bool CompiledKernel::launch(const Context& context, const Launch& launch) {
  if (code_.valid()) load();
  if (!function_) return false;
  const auto entry = static_cast<CUfunction>(function_);
  const Index warps = launch.batch * launch.warps();
  require(warps <= std::numeric_limits<int>::max(), launch.label, ": too much work for one launch");
  if (gpu_launch_observer) {
    int registers = 0;
    KNODE_CALL_DRIVER(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, entry);
    gpu_launch_observer({launch.label, compiled_block, 0, registers, 1});
  }
  std::vector<std::int64_t> words = kernel_arguments(launch);
  void* arguments[] = {words.data()};
  const AnnouncedLaunch announced(launch.label, context.space());
  const auto blocks = static_cast<unsigned>(ceil_div(warps, compiled_block / warp_size));
  KNODE_CALL_DRIVER(cuLaunchKernel, entry, blocks, 1, 1, compiled_block, 1, 1, 0,
                    context.space().cuda_stream(), arguments, nullptr);
  return true;
}

}  // namespace knode::detail::fusion
