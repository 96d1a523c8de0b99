#pragma once

// Merging by a block. A search along a diagonal of the merge tells each lane, or each block, where
// its part of the result starts in the two runs. Among equal words the first run's come first.

#include <knode/core/context.hpp>
#include <knode/core/detail/block.hpp>

namespace knode::detail::search {

/// The words of each lane. An odd number keeps the lanes on different banks of shared memory.
inline constexpr int words_per_lane = 9;

/// Merges the runs from `begin` to `middle` and on to `end` in place, where this lane has the
/// places from `words_per_lane * lane` on. The words are shared, and it ends with a barrier.
template <class Word>
KOKKOS_FORCEINLINE_FUNCTION void merge_in_block(const Block& block, Word* words, int begin,
                                                int middle, int end) {
  const int first = words_per_lane * block.lane();
  Word merged[words_per_lane];
  if (first < end) {
    // Where i of the first run and j of the second stand, i + j is the same along a diagonal.
    const int sum = first + middle;
    int i = Kokkos::max(begin, sum - end);
    for (int high = Kokkos::min(first, middle); i < high;) {
      const int between = (i + high) / 2;
      words[sum - 1 - between] < words[between] ? high = between : i = between + 1;
    }
    int j = sum - i;
    Word x = i < middle ? words[i] : ~Word{0}, y = j < end ? words[j] : ~Word{0};
#pragma unroll
    for (int k = 0; k < words_per_lane; ++k) {
      const bool second = y < x;
      merged[k] = second ? y : x;
      const int next = second ? ++j : ++i;
      const Word word = next < (second ? end : middle) ? words[next] : ~Word{0};
      x = second ? x : word;
      y = second ? word : y;
    }
  }
  block.barrier();
#pragma unroll
  for (int k = 0; k < words_per_lane; ++k) {
    if (first + k < end) words[first + k] = merged[k];
  }
  block.barrier();
}

/// Sorts shared words, which must all differ, with a barrier before and after. There must be room
/// for those of all lanes.
template <class Word>
KOKKOS_FUNCTION void sort_in_block(const Block& block, Word* words, int size) {
  const int lane = block.lane();
  block.barrier();
  if (size <= Block::lanes / 2) {
    const Word own = lane < size ? words[lane] : 0;
    int place = 0;
    if (lane < size) {
#pragma unroll 8
      for (int j = 0; j < size; ++j) place += words[j] < own ? 1 : 0;
    }
    block.barrier();
    if (lane < size) words[place] = own;
    return block.barrier();
  }

  const int first = words_per_lane * lane;
  Word own[words_per_lane];
#pragma unroll
  for (int k = 0; k < words_per_lane; ++k) own[k] = first + k < size ? words[first + k] : ~Word{0};
#pragma unroll
  for (int round = 0; round < words_per_lane; ++round) {
#pragma unroll
    for (int k = round % 2; k + 1 < words_per_lane; k += 2) {
      const Word a = own[k], b = own[k + 1];
      own[k] = b < a ? b : a;
      own[k + 1] = b < a ? a : b;
    }
  }
#pragma unroll
  for (int k = 0; k < words_per_lane; ++k) words[first + k] = own[k];
  block.barrier();
  for (int lanes = 1; words_per_lane * lanes < size; lanes *= 2) {
    const int width = words_per_lane * lanes, begin = words_per_lane * (lane & -2 * lanes);
    merge_in_block(block, words, begin, Kokkos::min(begin + width, size),
                   Kokkos::min(begin + 2 * width, size));
  }
}

/// Returns how far the first run is used up at this place of the result. A warp tries 32 places at
/// once.
template <class Word>
KOKKOS_FUNCTION Index merge_start([[maybe_unused]] const Block& block,
                                  [[maybe_unused]] const Word* words, Index begin, Index middle,
                                  Index end, Index place) {
  const Index sum = place + middle;
  Index low = Kokkos::max(begin, sum - end);
#ifdef __CUDA_ARCH__
  for (Index high = Kokkos::min(place, middle); low < high;) {
    const Index step = ceil_div(high - low, Block::warp);
    const Index i = low + (block.lane() % Block::warp + 1) * step - 1;
    low += step * __popc(__ballot_sync(~0U, i < high && !(words[sum - 1 - i] < words[i])));
    high = Kokkos::min(high, low + step - 1);
  }
#endif
  return low;
}

/// Writes the places from `first` to `last` of a merge in the device's memory. They must fit a
/// block.
template <class Word>
KOKKOS_FUNCTION void merge_part(const Block& block, const Word* in, Index begin, Index middle,
                                Index end, Index first, Index last, Word* out) {
  KNODE_SHARED Word words[words_per_lane * Block::lanes];
  KNODE_SHARED Index starts[2];
  if (const int warp = block.lane() / Block::warp; warp < 2) {
    const Index start = merge_start(block, in, begin, middle, end, warp == 0 ? first : last);
    if (block.lane() % Block::warp == 0) starts[warp] = start;
  }
  block.barrier();
  const int size = static_cast<int>(last - first),
            from_first = static_cast<int>(starts[1] - starts[0]);
  const Word *a = in + starts[0], *b = in + first + middle - starts[0] - from_first;
  block.visit(
      0, size, [&](Index i) { return (i < from_first ? a : b)[i]; },
      [&](Index i, Word word) { words[i] = word; });
  block.barrier();
  merge_in_block(block, words, 0, from_first, size);
  block.for_each(0, size, [&](Index i) { out[first + i] = words[i]; });
}

}  // namespace knode::detail::search
