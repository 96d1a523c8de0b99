#pragma once

#include <knode/parallel/split.hpp>

#include <functional>
#include <vector>

namespace knode {

struct Timing {
  /// The time that each worker took for its share.
  std::vector<double> seconds;
  /// The time of the whole work, with the workers running in parallel and their results combined.
  double total = 0;
};

/// Divides `parts` equal parts of some work among the workers, by self-refining static balancing.
/// It starts with equal shares, and times them with `measure`. It then makes each share
/// proportional to its worker's speed, and repeats that until the shares are stable. Then it drops
/// the slowest workers for as long as the whole gets no more than 2% slower. Returns the shares
/// that it ends with.
std::vector<Index> balance(int workers, Index parts,
                           const std::function<Timing(const std::vector<Index>&)>& measure);

namespace detail::parallel {

/// The seconds that this rank's device and host each take for their own share, and those of the
/// whole work.
struct RankTiming {
  double device, host, whole;
};

/// Runs `balance` with the ranks' devices as workers, and in a GPU build also with their host
/// threads. Every rank must call it, and all get the same result.
Split balance_ranks(const std::function<RankTiming(const Split&)>& measure);

}  // namespace detail::parallel
}  // namespace knode
