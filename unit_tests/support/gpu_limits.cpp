#include "support/gpu_limits.hpp"

#include <knode/bits/detail/count.hpp>

namespace knode::test {
namespace {

// NVIDIA's limits for each compute capability, as cuda::arch_traits of its CCCL library lists them.
struct Gpu {
  const char* name;
  int capability;
  int threads, blocks, shared_kib;  ///< of a multiprocessor
};

constexpr Gpu gpus[] = {{"V100", 70, 2048, 32, 96},   {"T4", 75, 1024, 16, 64},
                        {"A100", 80, 2048, 32, 164},  {"sm_86", 86, 1536, 16, 100},
                        {"sm_89", 89, 1536, 24, 100}, {"H100", 90, 2048, 32, 228},
                        {"B200", 100, 2048, 32, 228}, {"sm_120", 120, 1536, 24, 100}};

// The same on all of them.
constexpr int registers = 65536, register_unit = 8, threads_of_a_block = 1024;
constexpr int shared_without_asking = 48 << 10;

bool fits(const detail::GpuLaunch& launch, const Gpu& gpu) {
  // Only these kernels ask for more shared memory, and each leaves other GPUs to another form.
  const bool is_mma = launch.label == std::string_view(detail::bits::mma_label);
  const bool is_wgmma = launch.label == std::string_view(detail::bits::wgmma_label);
  if ((is_mma && gpu.capability < 80) || (is_wgmma && gpu.capability != 90)) return true;
  const bool asks = is_mma || is_wgmma;
  const int reserved = gpu.capability >= 80 ? 1 << 10 : 0;  // for the system, in each block
  const int threads = launch.threads * launch.resident_blocks;
  const int own_registers = (launch.registers + register_unit - 1) / register_unit * register_unit;
  return launch.threads <= threads_of_a_block && threads <= gpu.threads &&
         launch.resident_blocks <= gpu.blocks && own_registers * threads <= registers &&
         (asks || launch.shared_bytes <= shared_without_asking) &&
         (launch.shared_bytes + reserved) * launch.resident_blocks <= gpu.shared_kib << 10;
}

}  // namespace

std::vector<std::string> gpus_that_refuse(const detail::GpuLaunch& launch) {
  std::vector<std::string> names;
  for (const Gpu& gpu : gpus) {
    if (!fits(launch, gpu)) names.emplace_back(gpu.name);
  }
  return names;
}

}  // namespace knode::test
