#include <knode/core/detail/text.hpp>
#include <knode/graph/balanced_split.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/parallel/balance.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <chrono>

namespace knode {
namespace {

constexpr int workers_per_rank = on_gpu ? 2 : 1;

Split split_of(const std::vector<Index>& parts) {
  std::vector<Split::Share> shares;
  for (std::size_t w = 0; w < parts.size(); w += workers_per_rank) {
    shares.push_back({parts[w], on_gpu ? parts[w + 1] : 0});
  }
  return Split(shares);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Timing time_gradient(const Graph& graph) {
  constexpr int warm_ups = 3, repeats = 7;
  detail::require(graph.has_objective(), "there is no objective whose time could be balanced");
  Evaluator evaluator(graph, {.gradient = true});
  const std::vector<Value> free = graph.free_parameters();
  const auto evaluate = [&](bool by_share) {
    for (const Value& parameter : free) evaluator.touch(parameter);
    detail::share_clock = {by_share};
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Fault>& faults = evaluator.gradient().faults;
    detail::share_clock.running = false;
    if (!faults.empty()) throw ComputeError(faults[0].message);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  for (int k = 0; k < warm_ups; ++k) evaluate(false);
  std::vector<double> whole, device, host;
  for (int k = 0; k < repeats; ++k) {
    whole.push_back(evaluate(false));
    evaluate(true);
    device.push_back(detail::share_clock.device);
    host.push_back(detail::share_clock.host);
  }

  Timing timing{std::vector<double>(workers_per_rank * Ranks::count()), median(whole)};
  timing.seconds[workers_per_rank * Ranks::own()] = median(device);
  if (on_gpu) timing.seconds[workers_per_rank * Ranks::own() + 1] = median(host);
  detail::max_over_ranks(timing.seconds);
  detail::max_over_ranks({&timing.total, 1});
  return timing;
}

}  // namespace

Split balanced_split(const std::function<const Graph&(const Split&)>& build) {
  const int workers = workers_per_rank * Ranks::count();
  if (workers == 1) return Split::equal();
  const auto measure = [&](const std::vector<Index>& parts) {
    return time_gradient(build(split_of(parts)));
  };
  return split_of(
      balance(workers, std::min<Index>(1000 * Ranks::count(), Split::most_parts), measure));
}

}  // namespace knode
