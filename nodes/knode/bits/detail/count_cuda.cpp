// The product on the 1-bit tensor cores of sm_80 and later. It is launched without Kokkos, whose
// teams cannot have more than 48 KiB of shared memory.

#include <knode/bits/detail/tile_grid.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode::detail::bits {
namespace {

// A block has `height` x `width` counts, and each of its eight warps 64 x 64 in registers. The rows
// pass through a ring of `stages` in shared memory, `step` words at a time.
constexpr int height = 256, width = 128, threads = 256, stages = 4, step = 8;
constexpr int row_bytes = 8 * step, stage_bytes = (height + width) * row_bytes;

#if __CUDA_ARCH__ >= 800
// Where 16 bytes of a row lie in a stage. Eight rows' chunks then fall on different banks.
__device__ unsigned place(int row, int chunk) {
  constexpr int chunks = row_bytes / 16;
  return row * row_bytes + 16 * (chunk ^ (row / (8 / chunks) % chunks));
}

// Starts the copies of one step. Each thread has the same `piece` of words in several rows.
template <int piece>
class Feeder {
 public:
  __device__ Feeder(const BitProduct& product, Index row, Index column, Index first, int words)
      : left_(words - own_word()), place_(place(own_row(), own_word() / 2) + own_word() % 2 * 8) {
#pragma unroll
    for (int k = 0; k < rows; ++k) {
      const int r = own_row() + k * rows_at_once;
      next_[k] =
          (r < height ? product.a[row + r] : product.b[column + r - height]) + first + own_word();
    }
  }

  __device__ void feed(unsigned stage) {
    const int bytes = left_ > 0 ? 8 * piece : 0;  // the rest is filled with zeros
#pragma unroll
    for (int k = 0; k < rows; ++k) {
      const unsigned to = stage + place_ + k * rows_at_once * row_bytes;
      if constexpr (piece == 2) {
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to),
                     "l"(next_[k]), "r"(bytes));
      } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(next_[k]),
                     "r"(bytes));
      }
      next_[k] += step;
    }
    left_ -= step;
    asm volatile("cp.async.commit_group;");
  }

 private:
  static constexpr int rows_at_once = threads * piece / step,
                       rows = (height + width) / rows_at_once;
  __device__ static int own_row() { return threadIdx.x * piece / step; }
  __device__ static int own_word() { return threadIdx.x * piece % step; }

  const std::uint64_t* next_[rows];
  int left_;
  unsigned place_;
};

// 256 bits of a warp's rows and columns, 16 of them to a set of four registers.
struct Fragments {
  unsigned a[4][4], b[4][4];

  __device__ static void load(unsigned address, unsigned (&r)[4]) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address));
  }

  __device__ void load(unsigned stage, int part, int row, int column) {
    const int lane = threadIdx.x % 32;
    const unsigned left = stage + place(row + lane % 16, 2 * part + lane / 16);
    const unsigned right =
        stage + place(height + column + lane / 16 * 8 + lane % 8, 2 * part + lane / 8 % 2);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      load(left + 16 * k * row_bytes, a[k]);
      load(right + 16 * k * row_bytes, b[k]);
    }
  }

  __device__ void multiply(int (&counts)[4][8][4]) const {
#pragma unroll
    for (int k = 0; k < 32; ++k) {
      const int i = k / 8, j = k % 8;
      int(&c)[4] = counts[i][j];
      asm volatile(
          "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0, %1, %2, %3}, "
          "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
          : "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "r"(b[j / 2][j % 2 * 2]),
            "r"(b[j / 2][j % 2 * 2 + 1]));
    }
  }
};

// Waits for the oldest stage that is still on its way.
__device__ void await_stage() {
  asm volatile("cp.async.wait_group %0;" ::"n"(stages - 2));
  __syncthreads();
}
#endif

template <int piece>
__global__ __launch_bounds__(threads, 1) void count_tiles(BitProduct product, TileGrid grid) {
#if __CUDA_ARCH__ >= 800
  constexpr int parts = step / 4;
  const int2 tile = grid.place_of(blockIdx.x);
  const Index row = Index{tile.y} * height, column = Index{tile.x} * width;
  if (product.skips(row, column + width)) return;
  const Index first = grid.first_word();
  const int words = grid.words(product);

  extern __shared__ __align__(128) char memory[];
  const auto ring = static_cast<unsigned>(__cvta_generic_to_shared(memory));
  Feeder<piece> feeder(product, row, column, first, words);
#pragma unroll
  for (int s = 0; s < stages - 1; ++s) feeder.feed(ring + s * stage_bytes);

  const int warp_row = threadIdx.x / 64 * 64, warp_column = threadIdx.x / 32 % 2 * 64;
  int counts[4][8][4] = {};
  Fragments fragments[2];
  unsigned stage = ring, spent = ring + (stages - 1) * stage_bytes;
  await_stage();
  fragments[0].load(stage, 0, warp_row, warp_column);
  for (int w = 0; w < words; w += step) {
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      if (part == parts - 1) {
        await_stage();
        spent = stage;
        stage = stage == ring + (stages - 1) * stage_bytes ? ring : stage + stage_bytes;
      }
      fragments[(part + 1) % 2].load(stage, (part + 1) % parts, warp_row, warp_column);
      if (part == 0) feeder.feed(spent);
      fragments[part % 2].multiply(counts);
    }
  }

  asm volatile("cp.async.wait_all;");  // for the zeros beyond the end

  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int k = 0; k < 128; ++k) {
    grid.store(product, row + warp_row + k / 32 * 16 + k / 2 % 2 * 8 + lane / 4,
               column + warp_column + k / 4 % 8 * 8 + lane % 4 * 2 + k % 2,
               counts[k / 32][k / 4 % 8][k % 4]);
  }
#endif
}

template <int piece>
cudaError_t launch(const BitProduct& product, const TileGrid& grid, cudaStream_t stream) {
  const dim3 blocks(grid.down * grid.across, grid.slices);
  count_tiles<piece><<<blocks, threads, stages * stage_bytes, stream>>>(product, grid);
  return cudaGetLastError();
}

template <int piece>
TileKernelShape mma_kernel() {
  return {mma_label,    reinterpret_cast<const void*>(count_tiles<piece>),
          height,       width,
          step,         1,
          threads,      stages * stage_bytes,
          launch<piece>};
}

TileKernelShape choose_kernel(const BitProduct& product,
                              [[maybe_unused]] const cudaDeviceProp& device,
                              [[maybe_unused]] DeviceForm limit) {
  const auto is_aligned = [](const BitRows& rows) {
    return rows.stride % 2 == 0 && reinterpret_cast<std::uintptr_t>(rows.data) % 16 == 0;
  };
  if (!is_aligned(product.a) || !is_aligned(product.b)) return mma_kernel<1>();
#ifdef KNODE_HAS_WGMMA
  // The TMA's coordinates have 32 bits.
  const bool fits = std::max({product.a.count, product.b.count, product.words()}) < 1 << 30;
  if (limit == DeviceForm::wgmma && device.major == 9 && device.minor == 0 && fits &&
      product.words() > 0)
    return wgmma_kernel();
#endif
  return mma_kernel<2>();
}

void check(cudaError_t error) {
  if (error != cudaSuccess) throw ComputeError(text("cooccurrence: ", cudaGetErrorString(error)));
}

}  // namespace

bool count_on_tensor_cores(const Context& context, const BitProduct& product, DeviceForm limit) {
  const cudaDeviceProp& device = context.space().cuda_device_prop();
  const TileKernelShape kernel = choose_kernel(product, device, limit);
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel.function));
  if (compiled.ptxVersion < 80 ||
      static_cast<Index>(device.sharedMemPerBlockOptin) < kernel.shared_bytes)
    return false;

  // If there are few tiles, they are cut along the words too, to fill the device.
  constexpr Index least_slice = 512;
  const Index down = ceil_div(product.a.count, kernel.height);
  const Index across = ceil_div(product.b.count, kernel.width);
  const Index wanted =
      std::max<Index>(2 * device.multiProcessorCount / (kernel.blocks * down * across), 1);
  const Index slice = std::clamp(round_up(ceil_div(product.words(), wanted), kernel.step),
                                 least_slice, most_words_in_a_count);
  const TileGrid grid{static_cast<int>(down), static_cast<int>(across), static_cast<int>(slice),
                      static_cast<int>(std::max<Index>(ceil_div(product.words(), slice), 1))};
  const cudaStream_t stream = context.space().cuda_stream();
  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             kernel.shared_bytes));
  if (gpu_launch_observer)
    gpu_launch_observer({kernel.label, kernel.threads, kernel.shared_bytes, compiled.numRegs, 1});
  const AnnouncedLaunch announced(kernel.label, context.space());
  if (grid.slices > 1 && !product.accumulate)
    check(cudaMemsetAsync(product.out, 0, product.a.count * product.b.count * sizeof(double),
                          stream));
  check(kernel.launch(product, grid, stream));
  return true;
}

}  // namespace knode::detail::bits
