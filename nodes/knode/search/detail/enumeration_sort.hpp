#pragma once

// Enumeration sort: the rank of a word is the number of words below it. The work is quadratic, but
// it spreads over a whole GPU, where a merge sort of one short list would occupy a single block.

#include <knode/core/detail/block.hpp>

namespace knode::detail::search {

/// The number of words that one block ranks.
inline constexpr int ranked_by_a_block = on_gpu ? 16 : 1;

/// Calls use(rank, word) once for each word of the block's `part` of a list. The list is word(0) to
/// word(size - 1), which must all differ. It passes through the shared array `buffer`.
template <class Word, int capacity, class Words, class Use>
KOKKOS_FUNCTION void rank_part(const Block& block, Words word, int size, int part,
                               Word (&buffer)[capacity], Use use) {
  constexpr int slices = Block::lanes / ranked_by_a_block;
  KNODE_SHARED unsigned ranks[ranked_by_a_block];
  if (part * ranked_by_a_block >= size) return;
  const int slot = block.lane() % ranked_by_a_block, slice = block.lane() / ranked_by_a_block;
  const int position = part * ranked_by_a_block + slot;
  const Word own = word(Kokkos::min(position, size - 1));
  if (slice == 0) ranks[slot] = 0;
  unsigned below = 0;
  for (int first = 0; first < size; first += capacity) {
    const int count = Kokkos::min(capacity, size - first);
    if (first > 0) block.barrier();
    Word loaded[capacity / Block::lanes];
    KNODE_UNROLL
    for (int k = 0; k < capacity / Block::lanes; ++k) {
      const int i = k * Block::lanes + block.lane();
      loaded[k] = i < count ? word(first + i) : ~Word{0};
    }
    KNODE_UNROLL
    for (int k = 0; k < capacity / Block::lanes; ++k)
      buffer[k * Block::lanes + block.lane()] = loaded[k];
    block.barrier();
    for (int start = 0; start < count; start += Block::lanes) {
      KNODE_UNROLL
      for (int k = 0; k < ranked_by_a_block; ++k)
        below += buffer[start + k * slices + slice] < own ? 1 : 0;
    }
  }
  Block::claim(ranks[slot], below);
  block.barrier();
  if (slice == 0 && position < size) use(static_cast<int>(ranks[slot]), own);
}

}  // namespace knode::detail::search
