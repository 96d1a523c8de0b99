#pragma once

// The search of one query by a warp, for more neighbours than one thread can keep in registers. The
// lanes walk the tree together, and each measures one point of a leaf. The sorted list is spread
// over the lanes' registers, with the best places in lane 0.

#include <knode/search/detail/neighbour_lists.hpp>

namespace knode::detail::search {

/// All lanes of a warp must make the same calls. Each holds `share` places of the list.
template <int share>
class WarpSearch {
 public:
  static constexpr int longest = share * Block::warp;

  /// Finds the k best points whose measure is at most `limit`.
  template <class Query>
  KOKKOS_FUNCTION WarpSearch(const Block& block, const Query& query, int k, double limit)
      : lane_(block.lane() % Block::warp),
        end_(k - (Block::warp - 1 - lane_) * share),
        own_(Kokkos::clamp(end_, 0, share), limit),
        worst_{limit, no_point} {
    const auto scan = [&](Index begin, Index end) {
      for (Index first = begin; first < end; first += Block::warp) {
        const Index point = Kokkos::min(first + lane_, end - 1);
        const Candidate candidate{query.to_point(point), query.index(point)};
        for (unsigned better = ballot(first + lane_ < end && candidate < worst_); better != 0;
             better &= better - 1)
          insert(shuffle(candidate, Kokkos::Experimental::countr_zero_builtin(better)));
        worst_ = shuffle(own_.worst(), Block::warp - 1);
      }
    };
    walk(query, worst_.measure, may_improve(query, worst_), scan, Block::warp);
  }

  KOKKOS_FUNCTION const Candidate& worst() const { return worst_; }

  /// Calls use(j, candidate) for this lane's places among 0 to k - 1.
  template <class Use>
  KOKKOS_FUNCTION void drain(Use use) const {
    const int first = Kokkos::max(end_ - share, 0);
    own_.drain([&](Index j, const Candidate& candidate) { use(first + j, candidate); });
  }

 private:
  // A lane behind the candidate's place takes over the worst point of the lane before it.
  KOKKOS_FUNCTION void insert(const Candidate& candidate) {
    const Candidate before = shuffle(own_.worst(), lane_ - 1);
    const Candidate incoming = lane_ > 0 && candidate < before ? before : candidate;
    if (incoming < own_.worst()) own_.replace_worst(incoming);
  }

  // Returns a mask of the lanes whose condition holds.
  KOKKOS_FUNCTION static unsigned ballot([[maybe_unused]] bool condition) {
#ifdef __CUDA_ARCH__
    return __ballot_sync(~0U, condition);
#else
    return 0;
#endif
  }

  // Returns the candidate of another lane, whose number is taken modulo 32.
  KOKKOS_FUNCTION static Candidate shuffle(Candidate candidate, [[maybe_unused]] int lane) {
#ifdef __CUDA_ARCH__
    candidate.measure = __shfl_sync(~0U, candidate.measure, lane & (Block::warp - 1));
    candidate.index = __shfl_sync(~0U, candidate.index, lane & (Block::warp - 1));
#endif
    return candidate;
  }

  int lane_;
  int end_;  ///< of this lane's places in the list; it is not positive if the lane has none
  RegisterList<share> own_;
  Candidate worst_;
};

}  // namespace knode::detail::search
