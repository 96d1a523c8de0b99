#pragma once

// The search of one query by a whole block, for more neighbours than a thread or a warp can keep in
// registers. All lanes walk the tree together, and each measures one point of a node. Candidates
// pile up unsorted in shared memory, and a selection cuts them back to k whenever there are too
// many.

#include <knode/search/detail/block_select.hpp>
#include <knode/search/detail/sort.hpp>
#include <knode/search/detail/walk.hpp>

namespace knode::detail::search {

/// Declare it KNODE_SHARED.
class BlockSearch {
 public:
  /// The greatest k that leaves enough room for new candidates between two selections.
  static constexpr int longest = sort_tile * 3 / 4;

  /// Finds the k best points whose measure is at most `limit`.
  template <class Query>
  KOKKOS_FUNCTION void run(const Block& block, const Query& query, int k, double limit) {
    constexpr int width = on_gpu ? 1 : Query::group, step = width * Block::lanes;
    const auto too_many = static_cast<unsigned>(Kokkos::min(2 * k, sort_tile - step));
    Candidate worst{limit, no_point};
    if (block.lane() == 0) size_ = 0;
    block.barrier();
    const auto scan = [&](Index begin, Index end) {
      for (Index first = begin; first < end; first += step) {
        const Index own = first + width * block.lane();
        if (own < end) add_points<width>(query, own, end, worst);
        block.barrier();
        const unsigned size = size_;
        block.barrier();
        if (size > too_many) worst = keep_best(block, size, k);
      }
    };
    walk(query, worst.measure, may_improve(query, worst), scan, step);
    sort_in_block(block, words_, static_cast<int>(size_));
  }

  /// The j-th best, for j below k.
  KOKKOS_FUNCTION Candidate operator[](Index j) const {
    return j < size_ ? candidate_of(words_[j]) : Candidate{infinity, no_point};
  }

 private:
  // A measure is never negative, so its bits are in the order of its value.
  KOKKOS_FUNCTION static Candidate candidate_of(WideWord word) {
    return {Kokkos::bit_cast<double>(static_cast<std::uint64_t>(word >> 32)), index_of(word)};
  }

  template <int width, class Query>
  KOKKOS_FUNCTION void add_points(const Query& query, Index first, Index end,
                                  const Candidate& worst) {
    double measures[width];
    query.to_points(first, measures);
    for (int i = 0; i < width && first + i < end; ++i) {
      const Candidate candidate{measures[i], query.index(first + i)};
      if (!(candidate < worst)) continue;
      words_[Block::claim(size_)] =
          make_word(Kokkos::bit_cast<std::uint64_t>(candidate.measure), candidate.index);
    }
  }

  // Returns the worst of those that it keeps.
  KOKKOS_FUNCTION Candidate keep_best(const Block& block, unsigned size, int k) {
    const WideWord last = selector_.find(
        block, [&](Index i) { return words_[i]; }, size, k - 1);
    if (block.lane() == 0) size_ = 0;
    for (unsigned first = 0; first < size; first += Block::lanes) {
      const unsigned i = first + block.lane();
      const WideWord word = i < size ? words_[i] : ~WideWord{0};
      block.barrier();
      if (word <= last) words_[Block::claim(size_)] = word;
    }
    block.barrier();
    return candidate_of(last);
  }

  WideWord words_[sort_tile];
  BlockSelector<WideWord> selector_;
  unsigned size_;
};

}  // namespace knode::detail::search
