// CUB's selection of the largest floats, sorted and with their indices, as a peer. search_peers.py
// compiles this file with the headers of the PyPI package cuda-cccl.
//
// Both functions follow CUB's convention: without a workspace, they only set `bytes` to its size.
// They return a cudaError_t.

#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

#include <algorithm>

namespace execution = cuda::execution;

extern "C" int cub_version() { return CUB_VERSION; }

// DeviceTopK cannot sort. So it writes behind the k results, and a radix sort moves them forward.
extern "C" int top_k(void* workspace, std::size_t* bytes, const float* in, int size, int k,
                     float* values, int* indices) {
  const cuda::std::execution::env wishes{execution::require(execution::determinism::not_guaranteed,
                                                            execution::output_ordering::unsorted)};
  std::size_t to_select = *bytes, to_sort = *bytes;
  cudaError_t error =
      cub::DeviceTopK::MaxPairs(workspace, to_select, in, values + k, cuda::counting_iterator(0),
                                indices + k, size, k, wishes);
  if (error != cudaSuccess) return error;
  error = cub::DeviceRadixSort::SortPairsDescending(workspace, to_sort, values + k, values,
                                                    indices + k, indices, k);
  *bytes = std::max(to_select, to_sort);
  return error;
}

// CUB is fastest if it knows the length of a row and k when it is compiled.
extern "C" int top_32_rows(void* workspace, std::size_t* bytes, const float* in, int size,
                           int /*k*/, float* values, int* indices) {
  constexpr int length = 4096, k = 32;
  const auto rows = [](auto* first, int stride) {
    return cuda::make_strided_iterator(cuda::make_counting_iterator(first), stride);
  };
  const cuda::std::execution::env wishes{execution::require(execution::determinism::not_guaranteed,
                                                            execution::tie_break::unspecified,
                                                            execution::output_ordering::sorted)};
  return cub::DeviceBatchedTopK::MaxPairs(
      workspace, *bytes, rows(in, length), rows(values, k),
      cuda::make_constant_iterator(cuda::counting_iterator(0)), rows(indices, k),
      cuda::args::constant<length>{}, cuda::args::constant<k>{},
      cuda::args::immediate{std::int64_t{size / length}}, wishes);
}
