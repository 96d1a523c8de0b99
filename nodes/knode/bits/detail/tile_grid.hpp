#pragma once

// What the two tensor-core kernels share. This header needs CUDA, but not Kokkos.

#include <knode/bits/detail/count.hpp>

#ifdef __CUDACC__

namespace knode::detail::bits {

/// How a product is cut into tiles of the result, and each tile into slices of the words.
struct TileGrid {
  int down, across;   ///< the numbers of tiles
  int slice, slices;  ///< the words of a slice, and the number of slices

  /// Returns the tile's column in x, and its row in y. The tiles that run together form a square,
  /// and so share their rows of bits in the second-level cache.
  __device__ int2 place_of(int tile) const {
    constexpr int band = 8;
    const int first_row = tile / (band * across) * band, in_band = tile % (band * across);
    const int band_height = min(band, down - first_row);
    return {in_band / band_height, first_row + in_band % band_height};
  }

  /// The words of this block's slice.
  __device__ Index first_word() const { return Index{blockIdx.y} * slice; }
  __device__ int words(const BitProduct& product) const {
    const Index rest = product.words() - first_word();
    return static_cast<int>(rest < slice ? rest : slice);
  }

  __device__ void store(const BitProduct& product, Index i, Index j, double count) const {
    product.elements(i, j, [&](double& element) {
      if (product.accumulate || slices > 1) return void(atomicAdd(&element, count));
      element = count;
    });
  }
};

/// A tensor-core kernel, and what its launch needs.
struct TileKernelShape {
  const char* label;
  const void* function;
  int height, width, step;  ///< a tile's rows and columns, and the words that it takes at a time
  int blocks, threads, shared_bytes;  ///< the blocks of a tile, and what each of them has
  cudaError_t (*launch)(const BitProduct&, const TileGrid&, cudaStream_t);
};

/// The kernel for compute capability 9.0. The rows must be aligned to 16 bytes, and not be empty.
TileKernelShape wgmma_kernel();

}  // namespace knode::detail::bits

#endif
