#pragma once

// Launches a Kokkos kernel in a way that works on every NVIDIA GPU from the V100 on.

#include <knode/config.hpp>
#include <knode/core/detail/gpu_launch.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/shape.hpp>

#include <Kokkos_Core.hpp>

#include <limits>

namespace knode::detail {

/// Launch bounds that leave each thread as many registers as it has when `threads` of them share a
/// multiprocessor.
///
/// Kokkos refuses a launch unless a multiprocessor can hold the number of blocks in the launch
/// bounds, including their shared memory. These bounds therefore name as few blocks as possible,
/// each larger than a real block. The GPU still runs as many real blocks at a time as it has room
/// for.
template <int threads>
struct RegisterBounds {
#ifdef KOKKOS_ARCH_TURING75
  static constexpr int resident = threads < 1024 ? threads : 1024;  // Turing's limit
#else
  static constexpr int resident = threads;
#endif
  static constexpr int blocks = (resident + 1023) / 1024;
  using Type = Kokkos::LaunchBounds<resident / blocks, blocks>;
};

/// Runs a kernel under a policy that has launch bounds. `threads` and `dynamic_bytes` are the
/// threads and the dynamic shared memory of one block.
template <class Policy, class Kernel>
void launch_on_gpu(const char* label, const Policy& policy, const Kernel& kernel, int threads,
                   std::size_t dynamic_bytes) {
  // Only a functor that is passed as a kernel argument can be captured in a CUDA graph.
  static_assert(sizeof(Kernel) <= 3800, "the kernel does not fit the 4 KiB of arguments");
  auto by_argument = Kokkos::Experimental::require(
      policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight);
  if (gpu_launch_observer) {
    // Kokkos has no public way to ask for a kernel's static shared memory and registers.
    using Bounds = typename Policy::launch_bounds;
    using Launch =
        Kokkos::Impl::CudaParallelLaunch<Kokkos::Impl::ParallelFor<Kernel, decltype(by_argument)>,
                                         Bounds>;
    cudaFuncAttributes compiled{};
    cudaFuncGetAttributes(&compiled, Launch::get_kernel_func());
    gpu_launch_observer({label, threads, static_cast<int>(compiled.sharedSizeBytes + dynamic_bytes),
                         compiled.numRegs, Bounds::minBperSM});
  }
  Kokkos::parallel_for(label, by_argument, kernel);
}

/// Calls kernel(team) for `blocks` teams, each with `threads` threads and `shared_bytes` of shared
/// memory. See RegisterBounds for `resident_threads`.
template <int resident_threads, class Kernel>
void launch_teams(const char* label, const ExecutionSpace& space, Index blocks, int threads,
                  std::size_t shared_bytes, const Kernel& kernel) {
  require(blocks <= std::numeric_limits<int>::max(), label, ": too much work for one launch");
  if (blocks == 0) return;
  Kokkos::TeamPolicy<ExecutionSpace, typename RegisterBounds<resident_threads>::Type> policy(
      space, static_cast<int>(blocks), threads);
  policy.set_scratch_size(0, Kokkos::PerTeam(shared_bytes));
  const std::size_t for_reductions = (threads + 2) * sizeof(double);  // which Kokkos adds
  launch_on_gpu(label, policy, kernel, threads, shared_bytes + for_reductions);
}

}  // namespace knode::detail
