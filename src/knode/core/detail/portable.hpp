#pragma once

// For code that kernels share with sources that do not include Kokkos.

#include <knode/core/detail/vector_math.hpp>

#ifdef __CUDACC__
#define KNODE_HOST_DEVICE __host__ __device__
#else
#define KNODE_HOST_DEVICE
#endif

#define KNODE_INLINE KNODE_HOST_DEVICE __attribute__((always_inline)) inline
#define KNODE_OUTLINE KNODE_HOST_DEVICE __attribute__((noinline)) inline

// nvcc unrolls even a loop that runs once or twice, which costs registers and instruction fetches.
#ifdef __CUDA_ARCH__
#define KNODE_NO_UNROLL _Pragma("unroll 1")
#else
#define KNODE_NO_UNROLL
#endif
