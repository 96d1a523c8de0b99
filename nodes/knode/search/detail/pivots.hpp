#pragma once

#include <knode/core/shape.hpp>

namespace knode::detail::search {

/// The ranks that are wanted of every row: `count` runs of `length`.
struct Runs {
  static constexpr int most = 16;
  Index length = 1;
  int count = 1;
  Index first[most] = {};
};

/// How a sample of a row brackets each run.
struct PivotPlan {
  Index sample = 0;    ///< its size; 0 for rows that are too short to gain by one
  Index capacity = 0;  ///< for the words between two pivots
  int rounds = 0;
  /// The pivots' places in the sorted sample. A place outside of it stands for no pivot.
  Index low[Runs::most] = {}, high[Runs::most] = {};
};

/// Plans pivots that, with the probability `confidence`, enclose each run and no more words than
/// there is room for.
PivotPlan plan_pivots(Index size, const Runs& runs, double confidence);

/// Returns the least x for which P(X <= x) >= level, where X counts the successes in `trials`
/// trials.
Index binomial_quantile(Index trials, double chance, double level);

}  // namespace knode::detail::search
