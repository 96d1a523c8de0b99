#pragma once

// Merge sort of many lists of words at once. Unlike Kokkos::sort it takes their lengths from the
// device, and neither allocates nor waits.

#include <knode/core/detail/launch.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail {

/// The most words that a block sorts.
inline constexpr int sort_tile = 2048;

/// Word number i of sorted runs of `width` words, which are merged `fan` at a time. It finds its
/// place by a binary search in each other run; among equal words the earlier run comes first.
template <int fan, class Word, class Int>
KOKKOS_FORCEINLINE_FUNCTION Int merged_position(const Word* words, Int size, Int width, Int i) {
  const Int first = i & ~(fan * width - 1), own_run = i & ~(width - 1);
  const Word word = words[i];
  Int begin[fan - 1], end[fan - 1], position = first + i - own_run;
  for (int r = 0; r < fan - 1; ++r) {
    const Int run = first + r * width;
    position -= begin[r] = run < own_run ? run : run + width;
    end[r] = Kokkos::min(begin[r] + width, size);
  }
  for (Int step = width; step > 0; step /= 2) {
    for (int r = 0; r < fan - 1; ++r) {
      if (begin[r] + step > end[r]) continue;
      const Word other = words[begin[r] + step - 1];
      if (other < word || (other == word && begin[r] < own_run)) begin[r] += step;
    }
  }
  for (int r = 0; r < fan - 1; ++r) position += begin[r];
  return position;
}

/// Sorts up to `sort_tile` KNODE_SHARED words, with a barrier before and after.
template <class Word>
KOKKOS_FUNCTION void block_sort([[maybe_unused]] const Block& block, Word* words, int size) {
#ifdef KNODE_BACKEND_CUDA
  // Bitonic, with all comparisons in one direction, so that the words beyond the end need not
  // exist.
  block.barrier();
  for (int width = 1; width < size; width *= 2) {
    for (int gap = width; gap > 0; gap /= 2) {
#pragma unroll
      for (int k = 0; k < sort_tile / 2 / Block::lanes; ++k) {
        const int pair = block.lane() + k * Block::lanes, i = 2 * pair - (pair & (gap - 1));
        const int j = i ^ (gap == width ? 2 * gap - 1 : gap);
        if (j >= size) continue;
        const Word a = words[i], b = words[j];
        if (b < a) words[i] = b, words[j] = a;
      }
      block.barrier();
    }
  }
#else
  std::sort(words, words + size);
#endif
}

/// Lists of words, with room for `capacity` in each.
template <class Word>
struct Lists {
  Word* words;
  Index count, capacity;
  const Index* sizes = nullptr;  ///< on the device; without them, all are full

  KOKKOS_FUNCTION Word* operator[](Index list) const { return words + list * capacity; }
  KOKKOS_FUNCTION Index size(Index list) const { return sizes ? sizes[list] : capacity; }
};

template <class Word, class Make>
struct SortTilesKernel {
  Lists<Word> lists;
  Make make;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    KNODE_SHARED Word words[sort_tile];
    const Index first = tile.begin, end = Kokkos::min(tile.end, lists.size(tile.entry));
    if (first >= end) return;
    tile.block.visit(
        first, end, [&](Index i) { return make(tile.entry, i); },
        [&](Index i, Word word) { words[i - first] = word; });
    block_sort(tile.block, words, static_cast<int>(end - first));
    tile.block.for_each(first, end, [&](Index i) { lists[tile.entry][i] = words[i - first]; });
  }
};

template <class Word>
struct MergeKernel {
  static constexpr int fan = on_gpu ? 4 : 2;
  Lists<Word> from, to;
  Index width;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index size = from.size(tile.entry), end = Kokkos::min(tile.end, size);
    const Word* in = from[tile.entry];
    Word* out = to[tile.entry];
#ifdef KNODE_BACKEND_CUDA
    tile.block.for_each(tile.begin, end,
                        [&](Index i) { out[merged_position<fan>(in, size, width, i)] = in[i]; });
#else
    if (tile.begin >= end) return;
    const Word* middle = in + std::min(tile.begin + width, end);
    std::merge(in + tile.begin, middle, middle, in + end, out + tile.begin);
#endif
  }
};

/// Lists in Scratch memory, and the room to sort them.
template <class Word>
class ScratchLists {
 public:
  ScratchLists(const Context& context, Index count, Index capacity, bool sortable = true)
      : memory_(context, (sortable && capacity > sort_tile ? 2 : 1) * count * capacity *
                             static_cast<Index>(sizeof(Word) / sizeof(double))),
        lists_{memory_.data<Word>(), count, capacity} {}

  /// Their place may change with a sort.
  const Lists<Word>& lists() const { return lists_; }

  /// Fills them with make(list, i), in order. That may read word i of the list itself.
  template <class Make>
  void sort(const char* label, const Context& context, const Make& make,
            const Index* sizes = nullptr) {
    constexpr Index cost = 64, fan = MergeKernel<Word>::fan;
    lists_.sizes = sizes;
    const Index count = lists_.count, capacity = lists_.capacity;
    for_each_tile(label, context, {count, capacity, cost, sort_tile},
                  SortTilesKernel<Word, Make>{lists_, make});
    Lists<Word> spare = lists_;
    for (Index width = sort_tile; width < capacity; width *= fan) {
      if (width == sort_tile) spare.words += count * capacity;
      for_each_tile(label, context, {count, capacity, cost, on_gpu ? Block::lanes : fan * width},
                    MergeKernel<Word>{lists_, spare, width});
      std::swap(lists_, spare);
    }
  }

 private:
  Scratch memory_;
  Lists<Word> lists_;
};

}  // namespace knode::detail
