#include <knode/core/detail/text.hpp>
#include <knode/graph/balanced_split.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/parallel/balance.hpp>

#include <algorithm>
#include <chrono>

namespace knode {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

detail::parallel::RankTiming time_gradient(const Graph& graph) {
  constexpr int warm_ups = 3, repeats = 7;
  detail::require(graph.has_objective(), "there is no objective whose time could be balanced");
  Evaluator evaluator(graph, {.gradient = true});
  const std::vector<Value> free = graph.free_parameters();
  const auto evaluate = [&](bool by_share) {
    for (const Value& parameter : free) evaluator.touch(parameter);
    detail::parallel::share_clock = {by_share};
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Fault>& faults = evaluator.gradient().faults;
    detail::parallel::share_clock.running = false;
    if (!faults.empty()) throw ComputeError(faults[0].message);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  for (int k = 0; k < warm_ups; ++k) evaluate(false);
  std::vector<double> whole, device, host;
  for (int k = 0; k < repeats; ++k) {
    whole.push_back(evaluate(false));
    evaluate(true);
    device.push_back(detail::parallel::share_clock.device);
    host.push_back(detail::parallel::share_clock.host);
  }
  return {median(device), median(host), median(whole)};
}

}  // namespace

Split balanced_split(const std::function<const Graph&(const Split&)>& build) {
  return detail::parallel::balance_ranks(
      [&](const Split& split) { return time_gradient(build(split)); });
}

}  // namespace knode
