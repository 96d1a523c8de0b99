// CUB comes with the CUDA toolkit. Unlike Kokkos::sort, it neither allocates nor waits.

#include <knode/core/detail/launch.hpp>
#include <knode/search/detail/radix_sort.hpp>

#include <cub/device/device_radix_sort.cuh>

namespace knode::detail::search {

void KeyedIndices::sort(const Context& context, int bits) {
  if (size_ == 0) return;
  cub::DoubleBuffer keys(keys_[current_], keys_[1 - current_]);
  cub::DoubleBuffer indices(indices_[current_], indices_[1 - current_]);
  std::size_t bytes = 0;
  const auto call = [&](void* workspace) {
    const cudaError_t error = cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, indices,
                                                              static_cast<std::uint32_t>(size_), 0,
                                                              bits, context.space().cuda_stream());
    if (error != cudaSuccess) throw ComputeError(text("radix sort: ", cudaGetErrorString(error)));
  };
  call(nullptr);  // Without a workspace, CUB only says how large that must be.
  const Scratch workspace(context, ceil_div(static_cast<Index>(bytes), sizeof(double)));
  if (context.dry_run()) return;
  const AnnouncedLaunch announced("knode::radix_sort", context.space());
  call(workspace.data());
  current_ ^= keys.selector;
}

}  // namespace knode::detail::search
