#pragma once

// The pass over the input: it counts the words below two pivots, and keeps those between them.

#include <knode/search/detail/pivots.hpp>
#include <knode/search/detail/sort.hpp>
#include <knode/search/detail/words.hpp>

#include <cstring>

namespace knode::detail::search {

struct Counts {
  Index below, kept;
};

/// What the kernels of a selection share. A task is one run of ranks of one row.
template <class Rows>
struct Selection {
  using Key = typename Rows::Key;
  using Word = WordOf<Key>;

  Rows rows;
  Runs runs;
  PivotPlan plan;
  Lists<Word> samples, kept;  ///< for each row; for each task
  Counts* round_counts;       ///< [task, round]

  struct State {
    bool hit;
    int passes;
    Counts counts;    ///< of the hit
    Index low, high;  ///< otherwise, the places of the next pivots
  };

  KOKKOS_FUNCTION Index tasks() const { return rows.count * runs.count; }
  KOKKOS_FUNCTION Index row_of(Index task) const {
    return runs.count > 1 ? task / runs.count : task;
  }
  KOKKOS_FUNCTION Index run_of(Index task) const { return task - row_of(task) * runs.count; }
  KOKKOS_FUNCTION Index first_rank(Index task) const { return runs.first[run_of(task)]; }

  /// Returns a task's state after a number of rounds. A miss tells the true rank of each pivot. The
  /// pivot then moves through the sample by as much as that rank differs from the expected one.
  KOKKOS_FUNCTION State state(Index task, int rounds) const {
    const Index first = first_rank(task), size = rows[row_of(task)].size;
    const Index low = plan.low[run_of(task)], high = plan.high[run_of(task)];
    State state{false, 0, {}, low, high};
    const auto moved = [&](Index place, Index planned, Index rank) {
      if (planned < 0 || planned >= plan.sample) return planned;
      const Index expected_place = rank * (plan.sample + 1) / size - 1;
      return Kokkos::clamp<Index>(place + planned - expected_place, -1, plan.sample);
    };
    while (state.passes < rounds) {
      const auto [below, count] = state.counts = round_counts[task * plan.rounds + state.passes++];
      state.hit = below <= first && first + runs.length <= below + count && count <= kept.capacity;
      if (state.hit) break;
      state.low = moved(state.low, low, below);
      state.high = moved(state.high, high, below + count);
    }
    return state;
  }
};

template <class Rows>
struct FilterKernel : Selection<Rows> {
  using Key = typename Rows::Key;
  using Word = WordOf<Key>;
  static constexpr int per_lane = on_gpu ? 64 / sizeof(Key) : 1024;
  static constexpr Index chunk = Index{per_lane} * Block::lanes;

  int round;

  // A word in two parts, so that a CPU can compare a vector of them.
  struct Pivot {
    Key key, index;

    KOKKOS_FUNCTION explicit Pivot(Word word)
        : key(static_cast<Key>(word >> 32)), index(index_of(word)) {}
    /// Returns 1 if the pivot is above the other word, and otherwise 0.
    KOKKOS_FUNCTION Key is_above(Key other_key, Key other_index) const {
      const Key by_key = other_key < key ? 1 : 0, by_index = other_index < index ? 1 : 0;
      return other_key == key ? by_index : by_key;
    }
  };

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index task = tile.entry;
    const auto state = this->state(task, round);
    if (state.hit) return;
    const auto row = this->rows[this->row_of(task)];
    const Word* sample = this->samples[this->row_of(task)];
    const auto pivot = [&](Index place, Word beyond) {
      return Pivot(place < 0 ? 0 : place < this->plan.sample ? sample[place] + beyond : ~Word{0});
    };
    const Pivot low = pivot(state.low, 0), high = pivot(state.high, 1);
    Counts& counts = this->round_counts[task * this->plan.rounds + round];
    const Index end = Kokkos::min(tile.end, row.size);

    unsigned below = 0;
    for (Index first = tile.begin; first < end; first += chunk) {
      const int size = static_cast<int>(Kokkos::min(chunk + 0, end - first));
      below += filter(tile.block, row, first, size, low, high, counts, this->kept[task]);
    }
    if (state.low < 0) return;
    const auto sum = static_cast<Index>(tile.block.combine(below));
    if (tile.block.lane() == 0) Kokkos::atomic_add(&counts.below, sum);
  }

#ifdef KNODE_BACKEND_CUDA
  // Returns this lane's count of words below. A block takes its room with one atomic addition.
  template <class Row>
  KOKKOS_FUNCTION unsigned filter(const Block& block, const Row& row, Index first, int size,
                                  Pivot low, Pivot high, Counts& counts, Word* out) const {
    KNODE_SHARED unsigned claimed;
    KNODE_SHARED Index start;
    const int lane = block.lane();
    if (lane == 0) claimed = 0;
    Key keys[per_lane];
    unsigned below = 0, chosen = 0;
#pragma unroll
    for (int k = 0; k < per_lane; ++k)
      keys[k] = row.key(first + Kokkos::min(lane + k * Block::lanes, size - 1));
#pragma unroll
    for (int k = 0; k < per_lane; ++k) {
      const int i = lane + k * Block::lanes;
      if (keys[k] > high.key || i >= size) continue;
      const Key index = keys[k] < low.key ? 0 : row.index(first + i);
      const bool is_below = low.is_above(keys[k], index);
      below += is_below;
      chosen |= unsigned{!is_below && high.is_above(keys[k], index)} << k;
    }
#ifdef __CUDA_ARCH__
    if (!__syncthreads_or(chosen)) return below;
    Index place = chosen ? Block::claim(claimed, __popc(chosen)) : 0;
    block.barrier();
    if (lane == 0) start = Kokkos::atomic_fetch_add(&counts.kept, Index{claimed});
    block.barrier();
    for (place += start; chosen && place < this->kept.capacity; chosen &= chosen - 1)
      out[place++] = words_of(row)(first + lane + (__ffs(chosen) - 1) * Block::lanes);
#endif
    return below;
  }
#else
  template <class Row>
  unsigned filter(const Block& /*block*/, const Row row, Index first, int size, Pivot low,
                  Pivot high, Counts& counts, Word* out) const {
    if (low.key == 0 && least_key(row, first, first + size) > high.key) return 0;
    std::uint8_t chosen[chunk];
    Key below = 0, count = 0;
#pragma omp simd reduction(+ : below, count)
    for (Index i = 0; i < size; ++i) {
      const Key key = row.key(first + i), index = row.index(first + i);
      const Key is_below = low.is_above(key, index);
      below += is_below;
      const Key is_between = high.is_above(key, index) & ~is_below;
      count += is_between;
      chosen[i] = is_between;
    }
    if (count == 0) return below;
    Index place = Kokkos::atomic_fetch_add(&counts.kept, static_cast<Index>(count));
    if (place + static_cast<Index>(count) > this->kept.capacity) return below;
    constexpr int group = 8;
    static_assert(std::endian::native == std::endian::little);
    std::fill(chosen + size, chosen + round_up(size, group), 0);
    for (int start = 0; start < size; start += group) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, chosen + start, group);
      for (; bytes != 0; bytes &= bytes - 1)
        out[place++] = words_of(row)(first + start + std::countr_zero(bytes) / 8);
    }
    return below;
  }
#endif
};

template <class Rows>
void filter(const Context& context, const Selection<Rows>& selection, int round) {
  // A later round seldom has anything to do, and then ends sooner with fewer blocks.
  const Index blocks = ceil_div(round == 0 && on_gpu ? 1 << 13 : 1 << 9, selection.tasks());
  const Index size = selection.rows.longest;
  for_each_tile(
      "knode::select::filter", context,
      {selection.tasks(), size, cheap, round_up(ceil_div(size, blocks), FilterKernel<Rows>::chunk)},
      FilterKernel<Rows>{selection, round});
}

}  // namespace knode::detail::search
