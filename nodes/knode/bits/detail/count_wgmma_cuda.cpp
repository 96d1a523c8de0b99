// The product with Hopper's warpgroup instruction `wgmma`. That instruction exists only in the
// target sm_90a, so this file is compiled apart from Kokkos, whose target is sm_90.
//
// A cluster of two blocks has a tile of 256 x 256 counts, and each of their four warpgroups keeps
// 64 rows of it in registers. One more warp of each block has the tensor memory accelerator (TMA)
// fill a ring of stages in shared memory. Both blocks need the same rows of B, so each loads half
// of them and multicasts that half to both.

#include <knode/bits/detail/tile_grid.hpp>

#include <cuda.h>
#include <cudaTypedefs.h>

namespace knode::detail::bits {
namespace {

constexpr int side = 256, blocks = 2, panel_rows = side / blocks, stages = 4, step = 16;
constexpr int counting_warps = 8, threads = 32 * (counting_warps + 1);
// A stage has a panel of A and then two panels of B. The swizzle needs them aligned to 1024 bytes.
constexpr int row_bytes = 8 * step, panel_bytes = panel_rows * row_bytes;
constexpr int stage_bytes = 3 * panel_bytes, alignment = 1024;
constexpr int shared_bytes = stages * (stage_bytes + 16) + alignment;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// The stages in shared memory, and two barriers for each. A stage is `full` when its bytes have
// arrived, and `empty` when all counting warps of the cluster have read it.
class Ring {
 public:
  __device__ explicit Ring(const void* memory)
      : start_((static_cast<unsigned>(__cvta_generic_to_shared(memory)) + alignment - 1) /
               alignment * alignment) {}

  __device__ unsigned stage(int turn) const { return start_ + turn % stages * stage_bytes; }
  __device__ unsigned full(int turn) const {
    return start_ + stages * stage_bytes + turn % stages * 16;
  }
  __device__ unsigned empty(int turn) const { return full(turn) + 8; }

  __device__ void initialise() const {
    for (int turn = 0; turn < stages; ++turn) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full(turn)) : "memory");
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty(turn)),
                   "n"(blocks * counting_warps)
                   : "memory");
    }
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  // Waits until the barrier has completed its phase for this turn.
  __device__ static void await(unsigned barrier, int turn) {
    for (int done = 0; done == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
          "selp.b32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(barrier), "r"(turn / stages % 2)
          : "memory");
    }
  }

  // Tells both blocks that this warp has read the stage.
  __device__ void release(int turn) const {
    const unsigned block = threadIdx.x % 32;
    if (block >= blocks) return;
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; "
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(empty(turn)),
        "r"(block)
        : "memory");
  }

 private:
  unsigned start_;
};

__device__ void synchronise_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

// One thread starts all copies of its block. The TMA fills what lies beyond a matrix with zeros.
__device__ void feed(const Ring& ring, const CUtensorMap& a, const CUtensorMap& b, int row,
                     int column, int first_word, int turns) {
  const int block = blockIdx.x % blocks;
  for (int turn = 0; turn < turns; ++turn) {
    if (turn >= stages) Ring::await(ring.empty(turn), turn - stages);
    const int word = first_word + turn * step;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(ring.full(turn)),
                 "n"(stage_bytes)
                 : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3}], [%4];" ::"r"(ring.stage(turn)),
        "l"(&a), "r"(word), "r"(row + block * panel_rows), "r"(ring.full(turn))
        : "memory");
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(ring.stage(turn) +
                                                                    (1 + block) * panel_bytes),
        "l"(&b), "r"(word), "r"(column + block * panel_rows), "r"(ring.full(turn)),
        "h"(static_cast<unsigned short>((1 << blocks) - 1))
        : "memory");
  }
}

// Describes rows of 128 bytes with the 128-byte swizzle, in which eight rows take 1024 bytes.
__device__ std::uint64_t descriptor(unsigned address) {
  constexpr std::uint64_t swizzle = 1, stride = 8 * row_bytes / 16, unused_leading_offset = 1;
  return swizzle << 62 | stride << 32 | unused_leading_offset << 16 | address % (1 << 18) / 16;
}

// The instruction names each of its 128 registers.
#define KNODE_TEN(tens)                                                                         \
  "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens \
  "7,%" #tens "8,%" #tens "9,"
#define KNODE_FOUR(k) "+r"(counts[k]), "+r"(counts[k + 1]), "+r"(counts[k + 2]), "+r"(counts[k + 3])
#define KNODE_SIXTEEN(k) KNODE_FOUR(k), KNODE_FOUR(k + 4), KNODE_FOUR(k + 8), KNODE_FOUR(k + 12)

// Starts to add the counts of 64 rows of A with 256 rows of B, over 256 bits.
__device__ void multiply(int (&counts)[128], unsigned a, unsigned b) {
  // clang-format off
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n256k256.s32.b1.b1.and.popc {"
      KNODE_TEN() KNODE_TEN(1) KNODE_TEN(2) KNODE_TEN(3) KNODE_TEN(4) KNODE_TEN(5) KNODE_TEN(6)
      KNODE_TEN(7) KNODE_TEN(8) KNODE_TEN(9) KNODE_TEN(10) KNODE_TEN(11)
      "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, 1;"
      : KNODE_SIXTEEN(0), KNODE_SIXTEEN(16), KNODE_SIXTEEN(32), KNODE_SIXTEEN(48),
        KNODE_SIXTEEN(64), KNODE_SIXTEEN(80), KNODE_SIXTEEN(96), KNODE_SIXTEEN(112)
      : "l"(descriptor(a)), "l"(descriptor(b)));
  // clang-format on
}

// Keeps the compiler from moving any use of the counts across this place.
__device__ void pin(int (&counts)[128]) {
#pragma unroll
  for (int k = 0; k < 128; ++k) asm volatile("" : "+r"(counts[k])::"memory");
}

// A warpgroup releases a stage one turn late, so that the tensor cores always have work.
__device__ void count(const Ring& ring, int turns, int (&counts)[128]) {
  const unsigned own_rows = threadIdx.x / 128 * 64 * row_bytes;
  pin(counts);
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    Ring::await(ring.full(turn), turn);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int offset = 0; offset < row_bytes; offset += 32) {
      multiply(counts, ring.stage(turn) + own_rows + offset,
               ring.stage(turn) + panel_bytes + offset);
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (turn > 0) ring.release(turn - 1);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(counts);
}

#endif

__global__ __launch_bounds__(threads, 1) void count_tiles(const __grid_constant__ CUtensorMap a,
                                                          const __grid_constant__ CUtensorMap b,
                                                          BitProduct product, TileGrid grid) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const int2 place = grid.place_of(blockIdx.x / blocks);
  const int row = place.y * side, column = place.x * side;
  if (product.skips(row, column + side)) return;
  const int turns = (grid.words(product) + step - 1) / step;
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), lane = threadIdx.x % 32;

  extern __shared__ char memory[];
  const Ring ring(memory);
  if (threadIdx.x == 0) ring.initialise();
  synchronise_cluster();
  if (warp < counting_warps) {
    int counts[128] = {};
    count(ring, turns, counts);
    const int own_row = row + blockIdx.x % blocks * panel_rows + warp * 16 + lane / 4;
#pragma unroll
    for (int k = 0; k < 128; ++k)
      grid.store(product, own_row + k / 2 % 2 * 8, column + k / 4 * 8 + lane % 4 * 2 + k % 2,
                 counts[k]);
  } else if (lane == 0) {
    feed(ring, a, b, row, column, static_cast<int>(grid.first_word()), turns);
  }
  synchronise_cluster();  // A block must not end while the other can still signal it.
#endif
}

// The driver's function is looked up at run time, so that programs need not link the driver.
bool describe(CUtensorMap& map, const BitRows& rows) {
  static const auto encode = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  const cuuint64_t extents[] = {static_cast<cuuint64_t>(rows.stride),
                                static_cast<cuuint64_t>(rows.count)};
  const cuuint64_t row_stride = 8 * extents[0];
  const cuuint32_t panel[] = {step, panel_rows}, element_strides[] = {1, 1};
  return encode &&
         encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT64, 2, const_cast<std::uint64_t*>(rows.data),
                extents, &row_stride, panel, element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
                CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

cudaError_t launch(const BitProduct& product, const TileGrid& grid, cudaStream_t stream) {
  CUtensorMap a, b;
  if (!describe(a, product.a) || !describe(b, product.b)) return cudaErrorInvalidValue;
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t config{dim3(blocks * grid.down * grid.across, grid.slices),
                                  threads,
                                  shared_bytes,
                                  stream,
                                  &cluster,
                                  1};
  return cudaLaunchKernelEx(&config, count_tiles, a, b, product, grid);
}

}  // namespace

TileKernelShape wgmma_kernel() {
  return {wgmma_label, reinterpret_cast<const void*>(count_tiles),
          side,        side,
          step,        blocks,
          threads,     shared_bytes,
          launch};
}

}  // namespace knode::detail::bits
