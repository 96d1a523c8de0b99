#pragma once

#include <knode/parallel/split.hpp>

#include <functional>
#include <vector>

namespace knode {

struct Timing {
  /// For each worker, what its share took.
  std::vector<double> seconds;
  /// What the whole took, with the workers side by side and their results joined.
  double total = 0;
};

/// Self-refining static balancing of `parts` equal parts of some work. It starts with equal shares,
/// times them, makes each proportional to its worker's parts a second, and repeats until they are
/// stable. Then it drops the slowest workers for as long as the whole gets no slower. It returns
/// the shares that took the least time.
std::vector<Index> balance(int workers, Index parts,
                           const std::function<Timing(const std::vector<Index>&)>& measure);

namespace detail::parallel {

/// In seconds: this rank's two shares, each by itself, and the whole.
struct RankTiming {
  double device, host, whole;
};

/// `balance` for each rank's device and, beside a GPU, its host threads. Every rank calls it, and
/// gets the same result.
Split balance_ranks(const std::function<RankTiming(const Split&)>& measure);

}  // namespace detail::parallel
}  // namespace knode
