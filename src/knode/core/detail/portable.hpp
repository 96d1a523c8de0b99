#pragma once

// Macros for code that is shared by kernels and by sources that do not include Kokkos.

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

// A loop over a few components must be unrolled, or its arrays end up in a GPU's slow local memory.
#ifdef __CUDA_ARCH__
#define KNODE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define KNODE_UNROLL
#else
#define KNODE_UNROLL _Pragma("GCC unroll 8")
#endif

// Marks a variable that the lanes of a Block share. A CPU has one lane, so there it is a local.
#ifdef __CUDA_ARCH__
#define KNODE_SHARED __shared__
#else
#define KNODE_SHARED
#endif
