#include <knode/config.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/parallel/balance.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knode {
namespace {

using Shares = std::vector<Index>;
using Measure = std::function<Timing(const Shares&)>;

constexpr int most_rounds = 8;
constexpr double noise = 0.02;  // the relative noise of a timing

Shares in_proportion(const std::vector<double>& rates, Index parts) {
  const double all = std::accumulate(rates.begin(), rates.end(), 0.0);
  Shares shares;
  double so_far = 0;
  Index given = 0;
  for (const double rate : rates) {
    so_far += rate;
    shares.push_back(std::llround(so_far / all * static_cast<double>(parts)) - given);
    given += shares.back();
  }
  return shares;
}

struct Trial {
  Shares shares;
  double total;
};

// Refines the shares, starting from these rates, and returns the fastest split that it has timed.
Trial refine(std::vector<double> rates, Index parts, const Measure& measure) {
  std::optional<Trial> best;
  Shares shares = in_proportion(rates, parts);
  for (int round = 0; round < most_rounds; ++round) {
    const Timing timing = measure(shares);
    detail::require(timing.seconds.size() == shares.size(), "balance: ", timing.seconds.size(),
                    " times for ", shares.size(), " workers");
    if (!best || timing.total < best->total) best = {shares, timing.total};
    // A share too small to hold any work takes no time, and says nothing about its worker.
    for (std::size_t w = 0; w < rates.size(); ++w) {
      rates[w] = timing.seconds[w] > 0 ? static_cast<double>(shares[w]) / timing.seconds[w] : 0;
    }
    if (std::ranges::max(rates) == 0) break;
    const Shares next = in_proportion(rates, parts);
    const auto is_near = [](Index a, Index b) {
      return static_cast<double>(std::abs(a - b)) <= 1 + noise * static_cast<double>(a);
    };
    if (std::ranges::equal(shares, next, is_near)) break;
    shares = next;
  }
  return *best;
}

}  // namespace

std::vector<Index> balance(int workers, Index parts, const Measure& measure) {
  detail::require(workers >= 1 && parts >= workers, "balance: ", parts, " parts cannot go to ",
                  workers, " workers");
  Trial best = refine(std::vector<double>(workers, 1), parts, measure);
  // Each worker also costs the others time, because they have to start it and wait for its result.
  while (std::ranges::count(best.shares, 0) < workers - 1) {
    std::vector<double> rates(best.shares.begin(), best.shares.end());
    *std::ranges::min_element(rates, {}, [](double r) { return r > 0 ? r : INFINITY; }) = 0;
    Trial fewer = refine(rates, parts, measure);
    if (fewer.total > (1 + noise) * best.total) break;
    const bool slower = fewer.total > best.total;
    best = {std::move(fewer.shares), slower ? best.total : fewer.total};
  }
  return best.shares;
}

Split detail::parallel::balance_ranks(const std::function<RankTiming(const Split&)>& measure) {
  constexpr int per_rank = on_gpu ? 2 : 1;
  const int workers = per_rank * Ranks::count();
  if (workers == 1) return Split::equal();
  const auto split_of = [](const Shares& parts) {
    std::vector<Split::Share> shares;
    for (std::size_t w = 0; w < parts.size(); w += per_rank)
      shares.push_back({parts[w], on_gpu ? parts[w + 1] : 0});
    return Split(shares);
  };
  const auto measure_all = [&](const Shares& parts) {
    const RankTiming own = measure(split_of(parts));
    Timing timing{std::vector<double>(workers), own.whole};
    timing.seconds[per_rank * Ranks::own()] = own.device;
    if (on_gpu) timing.seconds[per_rank * Ranks::own() + 1] = own.host;
    max_over_ranks(timing.seconds);
    max_over_ranks({&timing.total, 1});
    return timing;
  };
  const Index parts = std::min<Index>(1000 * Ranks::count(), Split::most_parts);
  return split_of(balance(workers, parts, measure_all));
}

}  // namespace knode
