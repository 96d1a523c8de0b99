#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/toy_fits.hpp>
#include <knode/inference/interval.hpp>
#include <knode/parallel/ranks.hpp>

namespace knode {
namespace {

using namespace detail;

// The real data's fits.
struct Observed {
  Vector profile, truths, best;
  double minimum;
  Matrix guess;

  Observed(const Graph& graph, const Variables& variables, CampaignOptions options) {
    const Index n = variables.size();
    options.checkpoint = nullptr;
    options.inspect = nullptr;
    GridFits fits(graph, variables, options);
    guess = fits.guess();
    const Vector rows = fits.profile(options);
    Index lowest = 0;
    for (Index point = 0; point < variables.shape.size(); ++point) {
      const double* row = &rows[point * (n + 1)];
      profile.push_back(row[0]);
      if (row[0] < profile[lowest] || std::isnan(profile[lowest])) lowest = point;
    }
    if (std::isnan(profile[lowest]))
      throw ComputeError("the real data cannot be fitted at any point of the grid");
    // A point without a fit has no truth of its own, and its toys go unused.
    for (Index point = 0; point < variables.shape.size(); ++point) {
      const double* row = &rows[(std::isnan(profile[point]) ? lowest : point) * (n + 1) + 1];
      truths.insert(truths.end(), row, row + n);
    }
    if (profile[lowest] < fits.best().value || !fits.best().found_value())
      fits.improve({&truths[lowest * n], &truths[lowest * n] + n});
    if (!fits.best().found_value()) throw ComputeError("the fit of the real data did not converge");
    best = fits.best().point;
    minimum = std::min(fits.best().value, profile[lowest]);
    take_from_first_rank({&minimum, 1});
  }
};

}  // namespace

bool IntervalResult::accepts(Index point, double level) const {
  require(level > 0 && level < 1, "the level must be between 0 and 1, not ", level);
  constexpr double rounding = 1e-12;  // of 1 - level, which a share of toys can equal
  return p_value[point] > 1 - level + rounding;
}

std::optional<IntervalResult::Bounds> IntervalResult::bounds(double level, int axis) const {
  const Shape& shape = p_value.shape();
  axis = shape.axis("bounds", axis);
  Index stride = 1;
  for (int d = axis + 1; d < shape.rank(); ++d) stride *= shape[d];
  // The highest p-value at each place along the axis, in the order of the values.
  struct Place {
    double p = not_a_number;
    bool accepted = false;
  };
  std::map<double, Place> places;
  for (Index point = 0; point < shape.size(); ++point) {
    Place& place = places[grid[axis].values[point / stride % shape[axis]]];
    place = {std::fmax(place.p, p_value[point]), accepts(point, level) || place.accepted};
  }

  const auto is_accepted = [](const auto& place) { return place.second.accepted; };
  const auto crossing = [&](auto begin, auto end) {
    const auto inner = std::find_if(begin, end, is_accepted);
    if (inner == begin || std::isnan(std::prev(inner)->second.p)) return inner->first;
    const auto& [outer, place] = *std::prev(inner);
    return std::lerp(outer, inner->first, (1 - level - place.p) / (inner->second.p - place.p));
  };
  const auto first = std::ranges::find_if(places, is_accepted);
  if (first == places.end()) return std::nullopt;
  const auto after = std::find_if_not(first, places.end(), is_accepted);
  return Bounds{crossing(places.begin(), places.end()), crossing(places.rbegin(), places.rend()),
                first == places.begin(), is_accepted(*places.rbegin()),
                std::any_of(after, places.end(), is_accepted)};
}

IntervalResult interval(const Graph& graph, const Grid& grid, const ToyOptions& options) {
  require(!grid.empty(), "the grid has no axis");
  require(options.count >= 1, "the number of toys must be at least 1, not ", options.count);
  require(options.kind != ToyKind::asimov, "an interval needs toys that fluctuate, not Asimov's");
  const Variables variables(graph, grid, true);
  for (const Index v : variables.scanned) {
    require(!graph.parameters()[variables.positions[v]].fixed, "the parameter '", variables.names[v],
            "' is fixed, so it has no interval");
  }
  const Index points = variables.shape.size();
  const Campaign campaign("toys", static_cast<double>(points) * static_cast<double>(options.count), 1);
  Observed observed(graph, variables, options);
  ToyFits source(graph, variables, std::move(observed.truths), campaign.total, options);
  source.fitter().set_guess(observed.guess);

  // The free fit starts where the other ends, so the statistic cannot be negative.
  const Vector statistics = campaign.run(options, source.batch(), [&](Index first, Index count, std::span<double> out) {
    const Fits there = source.fitter().fit(source.draw(first, count), variables.scanned, false);
    const Fits best = source.fitter().fit(there.points, {}, false);
    for (Index k = 0; k < count; ++k)
      out[k] = there.converged[k] && best.converged[k] ? there.values[k] - best.values[k] : not_a_number;
  });
  if (options.inspect) options.inspect(source.evaluator());

  const HostArray zeros = HostArray::zeros(variables.shape);
  IntervalResult result{grid, observed.minimum, {}, zeros, zeros, zeros};
  for (const Index v : variables.scanned) result.best.push_back(observed.best[v]);
  // With counts, many toys tie with the data, up to how well each of the four fits has converged.
  const double tie = 4 * options.minimizer.tolerance + 1e-12 * std::abs(observed.minimum);
  for (Index point = 0; point < points; ++point) {
    const double real = result.statistic[point] = observed.profile[point] - observed.minimum;
    const auto own = std::span(statistics).subspan(point * options.count, options.count);
    const Index usable = std::ranges::count_if(own, [&](double x) { return !std::isnan(x - real); });
    const Index extreme = std::ranges::count_if(own, [&](double x) { return x >= real - tie; });
    result.failed[point] = static_cast<double>(options.count - usable);
    result.p_value[point] = static_cast<double>(extreme) / static_cast<double>(usable);
  }
  return result;
}

}  // namespace knode
