#pragma once

// Radix selection by one block. It needs neither random numbers nor memory beyond the block's own,
// and takes at most one pass for each 8 bits.

#include <knode/core/detail/block.hpp>
#include <knode/search/detail/words.hpp>

namespace knode::detail::search {

/// Finds words by their rank among word(0) to word(size - 1). Declare it KNODE_SHARED.
template <class Word>
class BlockSelector {
 public:
  /// Every lane gets the word that has `rank` words below it.
  template <class Words>
  KOKKOS_FUNCTION Word find(const Block& block, Words word, Index size, Index rank) {
    Range range{0, ~Word{0}, size, rank};
    if (size > few) bound(block, word, size, range);
    while (range.count > few) narrow(block, word, size, range);

    if (!on_gpu) found_ = 0;  // GCC cannot see that one word always has the rank
    gather(block, word, size, range.least, range.least + range.extent, words_);
    for (int i = block.lane(); i < range.count; i += Block::lanes) {
      int below = 0;
      for (int j = 0; j < range.count; ++j) below += words_[j] < words_[i] ? 1 : 0;
      if (below == range.rank) found_ = words_[i];
    }
    block.barrier();
    return found_;
  }

  /// Writes the words from `least` to `greatest`, in any order.
  template <class Words>
  KOKKOS_FUNCTION void gather(const Block& block, Words word, Index size, Word least, Word greatest,
                              Word* out) {
    if (block.lane() == 0) gathered_ = 0;
    block.barrier();
    block.visit(0, size, word, [&](Index, Word w) {
      if (w - least <= greatest - least) out[Block::claim(gathered_)] = w;
    });
    block.barrier();
  }

 private:
  static constexpr int digit_bits = 8, bins = 1 << digit_bits, group = 16;
  static constexpr int few = on_gpu ? 64 : 16;

  // `count` words lie from `least` to `least + extent`, and the one sought has this rank there.
  struct Range {
    Word least, extent;
    Index count, rank;
  };

  template <class Words>
  KOKKOS_FUNCTION void bound(const Block& block, Words word, Index size, Range& range) {
    Word least = ~Word{0}, greatest = 0;
    block.visit(0, size, word, [&](Index, Word w) {
      least = w < least ? w : least;
      greatest = w > greatest ? w : greatest;
    });
    range.least = minimum(block, least);
    range.extent = ~minimum(block, ~greatest) - range.least;
  }

  KOKKOS_FUNCTION Word minimum(const Block& block, Word own) {
    const int lane = block.lane();
    words_[lane] = own;
    for (int width = Block::lanes / group; width > 0; width /= group) {
      block.barrier();
      if (lane >= width) continue;
      for (int k = 1; k < group; ++k) {
        if (const Word other = words_[lane + k * width]; other < own) own = other;
      }
      words_[lane] = own;
    }
    block.barrier();
    own = words_[0];
    block.barrier();
    return own;
  }

  template <class Words>
  KOKKOS_FUNCTION void narrow(const Block& block, Words word, Index size, Range& range) {
    const int shift = Kokkos::max(bit_width(range.extent) - digit_bits, 0);
    const Word least = range.least, extent = range.extent;
    for (int b = block.lane(); b < bins; b += Block::lanes) counts_[b] = 0;
    block.barrier();
    block.visit(0, size, word, [&](Index, Word w) {
      if (w - least <= extent) Block::claim(counts_[static_cast<int>((w - least) >> shift)]);
    });
    block.barrier();
    for (int g = block.lane(); g < bins / group; g += Block::lanes) {
      unsigned sum = 0;
      for (int k = 0; k < group; ++k) sum += counts_[g * group + k];
      group_counts_[g] = sum;
    }
    block.barrier();
    int bin = 0;
    for (; range.rank >= group_counts_[bin / group]; bin += group)
      range.rank -= group_counts_[bin / group];
    for (; range.rank >= counts_[bin]; ++bin) range.rank -= counts_[bin];
    range.count = counts_[bin];
    const Word offset = static_cast<Word>(bin) << shift, width = Word{1} << shift;
    range.least += offset;
    range.extent = extent - offset < width ? extent - offset : width - 1;
    block.barrier();
  }

  Word words_[Block::lanes > few ? Block::lanes : few], found_;
  unsigned counts_[bins], group_counts_[bins / group], gathered_;
};

}  // namespace knode::detail::search
