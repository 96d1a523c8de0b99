#include <knode/core/detail/interruption.hpp>
#include <knode/core/detail/process.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/parallel/ranks.hpp>

#include <Kokkos_Core.hpp>
#include <sched.h>
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <span>

namespace knode {
namespace {

constexpr int most_threads = 512;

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

int device_count() {
  int devices = std::numeric_limits<int>::max();  // on a CPU, Kokkos ignores the device's id
#ifdef KNODE_BACKEND_CUDA
  if (const cudaError_t error = cudaGetDeviceCount(&devices); error != cudaSuccess) {
    throw ComputeError(detail::text("this build needs a CUDA device: ", cudaGetErrorString(error)));
  }
#endif
  return devices;
}

// Checks one of Kokkos's integer settings, both as a flag and as an environment variable.
void check_setting(std::span<char*> words, const std::string& flag, const char* variable, int least,
                   int most) {
  const auto check = [&](std::string_view name, std::string_view word) {
    int value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    detail::require(
        error == std::errc{} && end == word.data() + word.size() && least <= value && value <= most,
        name, "=", word, ": expected a whole number from ", least, " to ", most);
  };
  if (const char* value = std::getenv(variable)) check(variable, value);
  for (const std::string_view word : words) {
    if (word.substr(0, word.find('=')) == flag)
      check(flag, word.substr(std::min(word.size(), flag.size() + 1)));
  }
}

// Kokkos would abort the program on a wrong setting, so knode checks them first.
void check_settings(std::span<char*> words) {
  check_setting(words, "--kokkos-num-threads", "KOKKOS_NUM_THREADS", 1, most_threads);
  check_setting(words, "--kokkos-device-id", "KOKKOS_DEVICE_ID", 0, device_count() - 1);
}

// Returns the default number of threads if it is less than OpenMP's. OpenMP would start a thread on
// every allowed core, even where other ranks do the same or where a quota covers fewer cores.
std::optional<int> share_of_cores() {
  cpu_set_t allowed;
  if (std::getenv("OMP_NUM_THREADS") || std::getenv("KOKKOS_NUM_THREADS") ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return std::nullopt;
  }
  const int threads =
      detail::threads_within(CPU_COUNT(&allowed), detail::parallel::ranks_on_same_cores(),
                             detail::control_group_limits().cores, Ranks::neighbours());
  return threads < CPU_COUNT(&allowed) ? std::optional(threads) : std::nullopt;
}

auto host_space([[maybe_unused]] const ExecutionSpace& space) {
#ifdef KNODE_BACKEND_CUDA
  return Kokkos::DefaultHostExecutionSpace();
#else
  return space;
#endif
}

}  // namespace

Runtime::Runtime(int& argc, char** argv) {
  detail::occupy_standard_descriptors();
  check_settings(std::span(argv, argc));
  // Standard error is for errors, not for Kokkos's advice on thread binding.
  setenv("KOKKOS_DISABLE_WARNINGS", "1", 0);
  if (const auto threads = share_of_cores())
    setenv("KOKKOS_NUM_THREADS", std::to_string(*threads).c_str(), 0);
  Kokkos::initialize(argc, argv);
}

Runtime::Runtime(const RuntimeOptions& options) {
  detail::occupy_standard_descriptors();
  check_settings({});
  Kokkos::InitializationSettings settings;
  settings.set_disable_warnings(true);
  if (const auto threads = options.threads ? options.threads : share_of_cores()) {
    detail::require(*threads >= 1 && *threads <= most_threads,
                    "the number of threads must be from 1 to ", most_threads, ", not ", *threads);
    settings.set_num_threads(*threads);
  }
  if (const auto device = options.device) {
    detail::require(*device >= 0 && *device < device_count(), "there is no GPU number ", *device);
    settings.set_device_id(*device);
  }
#ifdef KOKKOS_ENABLE_OPENMP
  // Kokkos sets OpenMP's thread count but does not need it, since its parallel regions give their
  // own.
  const int host_program_threads = omp_get_max_threads();
  Kokkos::initialize(settings);
  omp_set_num_threads(host_program_threads);
#else
  Kokkos::initialize(settings);
#endif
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

#ifdef KNODE_BACKEND_CUDA

int detail::device_number() { return default_space().cuda_device(); }

std::uintptr_t detail::stream_handle() {
  return reinterpret_cast<std::uintptr_t>(default_space().cuda_stream());
}

detail::DeviceScope::DeviceScope() {
  cudaGetDevice(&before_);
  cudaSetDevice(device_number());
}

detail::DeviceScope::~DeviceScope() {
  if (before_ != device_number()) cudaSetDevice(before_);
}

#else

int detail::device_number() { return 0; }
std::uintptr_t detail::stream_handle() { return 0; }
detail::DeviceScope::DeviceScope() = default;
detail::DeviceScope::~DeviceScope() {}  // NOLINT(modernize-use-equals-default): not trivial on CUDA

#endif

std::shared_ptr<const ExecutionSpace> detail::another_space() {
  if constexpr (!on_gpu) return std::make_shared<ExecutionSpace>(default_space());
  return std::make_shared<ExecutionSpace>(
      Kokkos::Experimental::partition_space(default_space(), std::vector{1}).front());
}

int detail::host_threads(const ExecutionSpace& space) { return host_space(space).concurrency(); }

int detail::unbind_thread() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
#ifdef KOKKOS_ENABLE_OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  sched_setaffinity(0, sizeof(cores), &cores);
#endif
  return std::max(CPU_COUNT(&cores), 1);
}

void detail::on_host_threads(const char* label, const ExecutionSpace& space, int count,
                             const std::function<void(int)>& body) {
  const auto host = host_space(space);
  Kokkos::parallel_for(label, Kokkos::RangePolicy<std::decay_t<decltype(host)>>(host, 0, count),
                       [&body](int k) { body(k); });
  host.fence(label);
  InterruptScope::check();
}

}  // namespace knode
