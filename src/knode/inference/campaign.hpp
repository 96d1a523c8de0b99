#pragma once

// What scans, toys and intervals share: they are long runs of independent items, in batches.

#include <knode/graph/evaluator.hpp>
#include <knode/inference/minimizer.hpp>

#include <functional>
#include <string_view>

namespace knode {

/// Keeps the results of a run's first items, so that it can go on after an interruption.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  /// What was last saved, or nothing.
  virtual std::vector<double> load() = 0;
  /// Called after every batch with all results so far. It need not save each time.
  virtual void offer(std::span<const double> results) = 0;
};

/// All ranks make the same call, on a graph that holds all the data, and get the whole result. It
/// does not depend on their number, on the batch or on interruptions.
struct CampaignOptions {
  MinimizerOptions minimizer;
  /// The most items at a time on one rank. 0 for as many as suit the free memory.
  Index batch = 0;
  /// It is used on the first rank only.
  Checkpoint* checkpoint = nullptr;
  /// Called at the start and after every batch. `items` is a plural, such as "toys".
  std::function<void(std::string_view items, Index done, Index total)> progress;
  /// If it is set, the nodes are timed, and it is shown the Evaluator of the last stage at the end.
  std::function<void(const Evaluator&)> inspect;
};

namespace detail::inference {

/// The batch, the same on all ranks, for so many items of this size.
Index campaign_batch(const Graph& graph, const CampaignOptions& options, Index items,
                     double item_bytes);

/// Has work(first, count, rows) fill `width` numbers for each item, on one rank or another.
struct Campaign {
  std::string_view items;
  Index total, width;

  /// Throws unless the results are within the limit.
  Campaign(std::string_view items, double total, Index width);

  std::vector<double> run(const CampaignOptions& options, Index batch,
                          const std::function<void(Index, Index, std::span<double>)>& work) const;
};

}  // namespace detail::inference
}  // namespace knode
