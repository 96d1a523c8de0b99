#pragma once

// The three ways in which knode launches a kernel: for_each_block, for_each_tile and sum_tiles. How
// work is cut into blocks depends only on the shapes, and never on the batch or the number of
// threads. That is what makes sums reproducible.

#include <knode/core/context.hpp>
#include <knode/core/detail/block.hpp>
#include <knode/core/detail/interruption.hpp>
#include <knode/core/detail/scratch_array.hpp>
#include <knode/core/detail/text.hpp>

#ifdef KNODE_BACKEND_CUDA
#include <knode/core/detail/launch_cuda.hpp>
#endif

#include <algorithm>
#include <limits>

namespace knode::detail {

/// Rough costs of one element on a CPU, counted in additions.
inline constexpr Index cheap = 1, transcendental = 8;

/// Reports everything that happens in its scope to Kokkos Tools as one launch.
class AnnouncedLaunch {
 public:
  AnnouncedLaunch(const char* label, const ExecutionSpace& space) {
    if (!watched_) return;
    Kokkos::Tools::beginParallelFor(label, Kokkos::Tools::Experimental::device_id(space), &kernel_);
  }
  ~AnnouncedLaunch() {
    if (watched_) Kokkos::Tools::endParallelFor(kernel_);
  }
  AnnouncedLaunch(const AnnouncedLaunch&) = delete;
  AnnouncedLaunch& operator=(const AnnouncedLaunch&) = delete;

 private:
  bool watched_ = Kokkos::Tools::profileLibraryLoaded();
  std::uint64_t kernel_ = 0;
};

#ifdef KNODE_BACKEND_CUDA

template <class Body>
struct BlockKernel {
  Body body;
  KOKKOS_FUNCTION void operator()(const Block::Team& team) const { body(Block(team)); }
};

/// Calls body(block) for `blocks` blocks. `work` is their total cost, and `shared` is the number of
/// doubles of shared memory for each block. A lane gets as many registers as let `resident` blocks
/// share a multiprocessor, which for 4 blocks is 64 registers. A GPU that has room for fewer blocks
/// runs fewer at a time.
template <int resident = 4, class Body>
void for_each_block(const char* label, const Context& context, Index blocks, Index /*work*/,
                    const Body& body, int shared = 0) {
  if (context.dry_run()) return;
  launch_teams<resident * Block::lanes>(label, context.space(), blocks, Block::lanes,
                                        shared * sizeof(double), BlockKernel<Body>{body});
}

#else

template <int resident = 4, class Body>
void for_each_block(const char* label, const Context& context, Index blocks, Index work,
                    const Body& body, int /*shared*/ = 0) {
  constexpr Index worth_threads = 1 << 15;
  if (blocks == 0 || context.dry_run()) return;
  // Both branches call the same machine code, so that they cannot round differently.
  const auto run = [&body](Index rank) __attribute__((noinline, flatten)) { body(Block(rank)); };
  if (blocks > 1 && work >= worth_threads) {
    using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
    Kokkos::parallel_for(label, Policy(context.space(), 0, blocks), [&run](Index rank) {
      if (!InterruptScope::is_stopping()) run(rank);
    });
    return InterruptScope::check();
  }
  const AnnouncedLaunch announced(label, context.space());
  for (Index rank = 0; rank < blocks; ++rank) run(rank);
}

#endif

/// The elements of a launch. Each of `batch` entries has `size` elements, and a block takes `tile`
/// of them.
struct Tiling {
  Index batch, size;
  Index cost = cheap;
  /// A launch that is too small to fill a GPU is fastest with one element for each lane.
  Index tile = on_gpu && size <= 4096 ? Block::lanes : 1024;

  Index tiles() const { return ceil_div(size, tile); }
};

template <class Body>
struct TileKernel {
  Index size, tile, tiles;
  Body body;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank() / tiles, begin = (block.rank() - entry * tiles) * tile;
    body(Tile{block, entry, begin, Kokkos::min(begin + tile, size)});
  }
};

/// Calls body(tile) for every tile.
template <int resident = 4, class Body>
void for_each_tile(const char* label, const Context& context, const Tiling& tiling,
                   const Body& body) {
  for_each_block<resident>(label, context, tiling.batch * tiling.tiles(),
                           tiling.batch * tiling.size * tiling.cost,
                           TileKernel<Body>{tiling.size, tiling.tile, tiling.tiles(), body});
}

template <class Part>
struct PartialSums {
  Part part;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const double sum = part(tile);
    if (tile.block.lane() == 0) sums[tile.block.rank()] = sum;
  }
};

struct SumOfPartials {
  Source partials;
  KOKKOS_FUNCTION double operator()(const Tile& tile) const {
    return tile.sum(partials[tile.entry]);
  }
};

template <class Part, class Finish>
struct FinalSum {
  Index size;
  Part part;
  Finish finish;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const double sum = part(Tile{block, block.rank(), 0, size});
    if (block.lane() == 0) finish(block.rank(), sum);
  }
};

/// For each batch entry, adds up part(tile) over its tiles and calls finish(entry, sum).
template <class Part, class Finish>
void sum_tiles(const char* label, const Context& context, Tiling tiling, const Part& part,
               const Finish& finish) {
  constexpr Index most_tiles = 8192, most_in_one_block = 2048;
  const Index batch = tiling.batch;
  if (tiling.size <= most_in_one_block) {
    for_each_block(label, context, batch, batch * tiling.size * tiling.cost,
                   FinalSum<Part, Finish>{tiling.size, part, finish});
    return;
  }
  tiling.tile = round_up(ceil_div(tiling.size, most_tiles), tiling.tile);
  const Index tiles = tiling.tiles();
  const ScratchArray partials(context, {tiles}, batch);
  for_each_tile(label, context, tiling, PartialSums<Part>{part, partials.ref.data});
  const SumOfPartials second_pass{partials.ref};
  for_each_block(label, context, batch, batch * tiles,
                 FinalSum<SumOfPartials, Finish>{tiles, second_pass, finish});
}

}  // namespace knode::detail
