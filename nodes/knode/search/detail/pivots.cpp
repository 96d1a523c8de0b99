#include <knode/config.hpp>
#include <knode/search/detail/pivots.hpp>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

namespace knode::detail::search {

Index binomial_quantile(Index trials, double chance, double level) {
  if (chance <= 0 || chance >= 1) return chance <= 0 ? 0 : trials;
  // The weights are the probabilities relative to that of the mode, on each side until they vanish.
  constexpr double negligible = 1e-18;
  const auto n = static_cast<double>(trials);
  const double mode = std::min(std::floor((n + 1) * chance), n), odds = chance / (1 - chance);
  std::deque<double> weights{1};
  for (double x = mode; x < n && weights.back() > negligible; ++x)
    weights.push_back(weights.back() * (odds * (n - x) / (x + 1)));
  double x = mode;
  for (; x > 0 && weights.front() > negligible; --x)
    weights.push_front(weights.front() * (x / (odds * (n - x + 1))));

  double missing = level * std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t k = 0; k + 1 < weights.size() && (missing -= weights[k]) > 0; ++k) ++x;
  return static_cast<Index>(x);
}

PivotPlan plan_pivots(Index size, const Runs& runs, double confidence) {
  constexpr Index longest_unsampled = 1 << 14, least_sample = on_gpu ? 1024 : 256;
  constexpr double cost_of_a_draw = 3;  // against that of a word that is kept
  if (size <= longest_unsampled) return {};
  // Either pivot can be on the wrong side, or they can be too far apart.
  const double risk = (1 - confidence) / 3, z = std::sqrt(-2 * std::log(risk));
  const auto n = static_cast<double>(size);
  const auto chance_below = [&](Index rank) { return static_cast<double>(rank) / n; };

  double variance = 0;
  for (int r = 0; r < runs.count; ++r) {
    const double p = chance_below(runs.first[r] + runs.length);
    variance = std::max(variance, p * (1 - p));
  }
  const auto cost = [&](Index sample) {
    const auto s = static_cast<double>(sample);
    return cost_of_a_draw * s + n / s * z * (std::sqrt(s * variance) + z);
  };
  PivotPlan plan{.sample = least_sample, .rounds = confidence >= 0.99 ? 2 : 4};
  while (cost(2 * plan.sample) < cost(plan.sample)) plan.sample *= 2;

  Index widest = 0;
  for (int r = 0; r < runs.count; ++r) {
    const Index first = runs.first[r], end = first + runs.length;
    plan.low[r] = binomial_quantile(plan.sample, chance_below(first), risk) - 1;
    plan.high[r] = binomial_quantile(plan.sample, chance_below(end), 1 - risk);
    widest = std::max(widest, plan.high[r] - plan.low[r]);
  }
  // The sum of this many gaps of a sample has a gamma distribution, whose tail the formula bounds.
  const auto gaps = static_cast<double>(widest);
  const double words =
      (gaps + z * std::sqrt(gaps) + z * z / 2) * n / static_cast<double>(plan.sample);
  plan.capacity = std::clamp(static_cast<Index>(words), runs.length, size);
  return plan;
}

}  // namespace knode::detail::search
