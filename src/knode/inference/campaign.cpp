#include <knode/core/detail/text.hpp>
#include <knode/inference/campaign.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <chrono>

namespace knode::detail::inference {
namespace {

double most_on_any_rank(double value) {
  parallel::max_over_ranks({&value, 1});
  return value;
}

std::vector<double> resumed(Checkpoint* checkpoint) {
  std::vector<double> results;
  if (checkpoint && Ranks::own() == 0) results = checkpoint->load();
  results.resize(static_cast<std::size_t>(most_on_any_rank(static_cast<double>(results.size()))));
  parallel::take_from_first_rank(results);
  return results;
}

}  // namespace

// A batch takes only a third of the memory, because the nodes' scratch memory comes on top, and
// ranks that share a device divide that third. A batch beyond the two caps would be no faster.
Index campaign_batch(const Graph& graph, const CampaignOptions& options, Index items,
                     double item_bytes) {
  constexpr double cpu_bytes = 512 << 20, most = 1 << 14;
  require(
      !graph.split().spans_ranks(),
      "scans and toys are shared out whole, so their graph must not split its events among ranks");
  require(options.batch >= 0, "the batch cannot be ", options.batch);
  double bytes = device_memory_bytes() / 3 / Ranks::neighbours();
  if (!on_gpu) bytes = std::min(bytes, cpu_bytes);
  const double suited = -most_on_any_rank(-std::clamp(bytes / item_bytes, 1.0, most));
  return std::min(options.batch > 0 ? options.batch : static_cast<Index>(suited),
                  ceil_div(items, Ranks::count()));
}

Campaign::Campaign(std::string_view items, double total, Index width) : items(items), width(width) {
  constexpr Index most_numbers = Index{1} << 30;
  require(total * static_cast<double>(width) <= most_numbers, total, " ", items,
          " are too many: ", "one run holds at most ", most_numbers / width, " of them");
  this->total = static_cast<Index>(total);
}

std::vector<double> Campaign::run(
    const CampaignOptions& options, Index batch,
    const std::function<void(Index, Index, std::span<double>)>& work) const {
  std::vector<double> results = resumed(options.checkpoint);
  Index done = std::ssize(results) / width;
  require(std::ssize(results) == done * width && done <= total, "the checkpoint holds ",
          results.size(), " numbers, which do not fit this run");
  results.resize(total * width);
  if (options.progress) options.progress(items, done, total);

  // A CPU starts with small batches, since a full one may take minutes.
  Index size = on_gpu || options.batch > 0 ? batch : std::min<Index>(batch, 16);
  while (done < total) {
    const auto start = std::chrono::steady_clock::now();
    const Index end = std::min(total, done + size * Ranks::count());
    const auto boundary = [&](int rank) { return done + (end - done) * rank / Ranks::count(); };
    const Index first = boundary(Ranks::own()), count = boundary(Ranks::own() + 1) - first;
    if (count > 0) work(first, count, std::span(results).subspan(first * width, count * width));
    parallel::sum_over_ranks(std::span(results).subspan(done * width, (end - done) * width));
    done = end;
    if (options.checkpoint && Ranks::own() == 0 && done < total)
      options.checkpoint->offer(std::span(results).first(done * width));
    if (options.progress) options.progress(items, done, total);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    if (most_on_any_rank(seconds.count()) < 1) size = std::min(batch, 4 * size);
  }
  return results;
}

}  // namespace knode::detail::inference
