#pragma once

// Scans, toys and intervals are campaigns: long runs of independent items, which are processed in
// batches. This header has what they share.

#include <knode/graph/evaluator.hpp>
#include <knode/inference/minimizer.hpp>

#include <functional>
#include <string_view>

namespace knode {

/// Stores the results of a run's first items, so that the run can resume after an interruption.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  /// Returns the results that were last saved, or an empty vector if there are none.
  virtual std::vector<double> load() = 0;
  /// Receives all results so far after every batch. It need not save them each time.
  virtual void offer(std::span<const double> results) = 0;
};

/// The options of any campaign. All ranks must make the same call, on a graph that holds all the
/// data, and each rank gets the whole result. The result does not depend on the number of ranks, on
/// the size of the batch or on interruptions.
struct CampaignOptions {
  MinimizerOptions minimizer;
  /// The largest number of items that one rank processes at a time. With 0, that number is chosen
  /// from the free memory.
  Index batch = 0;
  /// Where the results so far are saved, if anywhere. Only the first rank uses the checkpoint.
  Checkpoint* checkpoint = nullptr;
  /// Is called at the start and after every batch. `items` is a plural noun, such as "toys".
  std::function<void(std::string_view items, Index done, Index total)> progress;
  /// If this function is set, the nodes are timed, and the function is called at the end with the
  /// Evaluator of the last stage.
  std::function<void(const Evaluator&)> inspect;
};

namespace detail::inference {

/// Returns the size of the batch for a run of `items` items, each of which takes `item_bytes` of
/// memory. The size is the same on all ranks.
Index campaign_batch(const Graph& graph, const CampaignOptions& options, Index items,
                     double item_bytes);

/// A run of `total` items, each of which gives a row of `width` numbers.
struct Campaign {
  std::string_view items;
  Index total, width;

  /// Throws an InputError if the results would have more numbers than one run may hold.
  Campaign(std::string_view items, double total, Index width);

  /// Divides the items among the ranks, and returns the rows of all items on every rank.
  /// work(first, count, rows) must fill the rows of `count` consecutive items.
  std::vector<double> run(const CampaignOptions& options, Index batch,
                          const std::function<void(Index, Index, std::span<double>)>& work) const;
};

}  // namespace detail::inference
}  // namespace knode
