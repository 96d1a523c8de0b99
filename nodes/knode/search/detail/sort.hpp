#pragma once

// Merge sort of many lists of words at once. Unlike Kokkos::sort it takes their lengths from the
// device, and neither allocates nor waits.

#include <knode/core/detail/launch.hpp>
#include <knode/search/detail/enumeration_sort.hpp>

#ifdef KNODE_BACKEND_CUDA
#include <knode/search/detail/merge_cuda.hpp>
#endif

#include <algorithm>
#include <utility>

namespace knode::detail::search {

/// The most words that a block sorts.
#ifdef KNODE_BACKEND_CUDA
inline constexpr int sort_tile = words_per_lane * Block::lanes;
#else
inline constexpr int sort_tile = 2048;

template <class Word>
void sort_in_block(const Block& /*block*/, Word* words, int size) {
  std::sort(words, words + size);
}
#endif

/// Lists of words, with room for `capacity` in each.
template <class Word>
struct Lists {
  Word* words;
  Index count, capacity;
  const Index* sizes = nullptr;  ///< on the device; without them, all are full

  KOKKOS_FUNCTION Word* operator[](Index list) const { return words + list * capacity; }
  KOKKOS_FUNCTION Index size(Index list) const { return sizes ? sizes[list] : capacity; }
};

template <class Word>
struct ReadList {
  Lists<Word> lists;
  KOKKOS_FUNCTION Word operator()(Index list, Index i) const { return lists[list][i]; }
};

template <class Word, class Make>
struct EnumerationSortKernel {
  Lists<Word> lists;
  Make make;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    KNODE_SHARED Word buffer[sort_tile];
    rank_part(
        tile.block, [&](Index i) { return make(tile.entry, i); }, static_cast<int>(lists.capacity),
        static_cast<int>(tile.begin / ranked_by_a_block), buffer,
        [&](int rank, Word word) { lists[tile.entry][rank] = word; });
  }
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
    sort_in_block(tile.block, words, static_cast<int>(end - first));
    tile.block.for_each(first, end, [&](Index i) { lists[tile.entry][i] = words[i - first]; });
  }
};

/// Merges runs of `width` in pairs. A CPU's tile is a whole pair.
template <class Word>
struct MergeKernel {
  Lists<Word> from, to;
  Index width;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index size = from.size(tile.entry);
    if (tile.begin >= size) return;
    const Index begin = tile.begin - tile.begin % (2 * width);
    const Index middle = Kokkos::min(begin + width, size), end = Kokkos::min(middle + width, size);
    const Word* in = from[tile.entry];
#ifdef KNODE_BACKEND_CUDA
    merge_part(tile.block, in, begin, middle, end, tile.begin, Kokkos::min(tile.end, size),
               to[tile.entry]);
#else
    std::merge(in + begin, in + middle, in + middle, in + end, to[tile.entry] + begin);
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

  /// The lists' address may change with a sort.
  const Lists<Word>& lists() const { return lists_; }

  /// Fills each list with the words make(list, i), which must all differ, in rising order.
  template <class Make>
  void fill_sorted(const char* label, const Context& context, const Make& make) {
    const Index count = lists_.count, capacity = lists_.capacity;
    if constexpr (on_gpu) {
      if (count * capacity <= sort_tile) {
        return for_each_tile(label, context, {count, capacity, capacity, ranked_by_a_block},
                             EnumerationSortKernel<Word, Make>{lists_, make});
      }
    }
    merge_sort(label, context, make, nullptr);
  }

  /// Sorts the first `sizes[list]` words of each list. The sizes are on the device.
  void sort(const char* label, const Context& context, const Index* sizes) {
    merge_sort(label, context, ReadList<Word>{lists_}, sizes);
  }

 private:
  template <class Make>
  void merge_sort(const char* label, const Context& context, const Make& make, const Index* sizes) {
    constexpr Index cost = 64;
    lists_.sizes = sizes;
    const Index count = lists_.count, capacity = lists_.capacity;
    for_each_tile(label, context, {count, capacity, cost, sort_tile},
                  SortTilesKernel<Word, Make>{lists_, make});
    Lists<Word> spare = lists_;
    for (Index width = sort_tile; width < capacity; width *= 2) {
      if (width == sort_tile) spare.words += count * capacity;
      for_each_tile(label, context, {count, capacity, cost, on_gpu ? sort_tile : 2 * width},
                    MergeKernel<Word>{lists_, spare, width});
      std::swap(lists_, spare);
    }
  }

  Scratch memory_;
  Lists<Word> lists_;
};

}  // namespace knode::detail::search
