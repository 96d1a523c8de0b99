#include <knode/core/detail/text.hpp>
#include <knode/inference/detail/toy_fits.hpp>
#include <knode/inference/interval.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/parallel/ranks.hpp>

#include <numbers>
#include <numeric>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// The real data's fits.
struct Observed : Profile {
  Vector best;
  double minimum;
  Matrix guess;

  Observed(const Graph& graph, const Variables& variables, CampaignOptions options) {
    const Index n = variables.size();
    options.checkpoint = nullptr;
    options.inspect = nullptr;
    GridFits fits(graph, variables, options);
    guess = fits.guess();
    Profile::operator=(fits.profile(options, false));
    const Index lowest = lowest_point(values);
    if (std::isnan(values[lowest]))
      throw ComputeError("the real data cannot be fitted at any point of the grid");
    const Vector start(&points[lowest * n], &points[lowest * n] + n);
    // A point without a fit has no truth of its own, and its toys go unused.
    for (Index point = 0; point < std::ssize(values); ++point) {
      if (std::isnan(values[point])) std::ranges::copy(start, &points[point * n]);
    }
    if (values[lowest] < fits.best().value || !fits.best().found_value()) fits.improve(start);
    if (!fits.best().found_value()) throw ComputeError("the fit of the real data did not converge");
    best = fits.best().point;
    minimum = std::min(fits.best().value, values[lowest]);
    parallel::take_from_first_rank({&minimum, 1});
  }
};

// Returns the number of points that have no clearly lower neighbour. Diagonal neighbours count too.
Index count_minima(const Vector& values, const Shape& shape, double margin) {
  Vector lowest = values;
  for (Index axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    const Vector before = lowest;
    for (Index point = 0; point < shape.size(); ++point) {
      const Index place = point / stride % shape[axis];
      if (place > 0) lowest[point] = std::fmin(lowest[point], before[point - stride]);
      if (place + 1 < shape[axis]) lowest[point] = std::fmin(lowest[point], before[point + stride]);
    }
  }
  Index count = 0;
  for (Index point = 0; point < shape.size(); ++point)
    count += values[point] <= lowest[point] + margin ? 1 : 0;
  return count;
}

// Picks `count` of the rows, in steps of the golden section, so that no axis of a grid is favoured.
Vector spread_rows(const Vector& rows, Index width, Index count) {
  const Index all = std::ssize(rows) / width;
  auto step = static_cast<Index>(static_cast<double>(all) / std::numbers::phi);
  while (std::gcd(step, all) > 1) ++step;
  Vector chosen;
  for (Index k = 0; k < count; ++k) {
    const auto row = rows.begin() + k * step % all * width;
    chosen.insert(chosen.end(), row, row + width);
  }
  return chosen;
}

void bound_at_zero(Variables& variables) {
  const Index v = variables.scanned[0];
  require(variables.offsets[v] == 0, "the statistic qtilde would show where the blind parameter '",
          variables.names[v], "' is 0; use t or q");
  require(std::ranges::min(variables.grid[0].values) >= 0 && variables.box.upper[v] > 0,
          "the statistic qtilde keeps '", variables.names[v],
          "' from going below 0, so its grid cannot go there");
  variables.box.lower[v] = std::max(variables.box.lower[v], 0.0);
  variables.start[v] = std::max(variables.start[v], 0.0);
}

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

IntervalResult interval(const Graph& graph, const Grid& grid, const IntervalOptions& options) {
  require(!grid.empty(), "the grid has no axis");
  require(options.count >= 1, "the number of toys must be at least 1, not ", options.count);
  require(options.starts.value_or(0) >= 0, "the number of starts cannot be negative");
  require(options.kind != ToyKind::asimov, "an interval needs toys that fluctuate, not Asimov's");
  require(!options.save_data, "an interval cannot save the data of its toys");
  refuse_fit_settings(options, "an interval");
  require(options.statistic == TestStatistic::t || grid.size() == 1, "the statistic ",
          name_of(options.statistic), " is one-sided, so its grid must have one axis");
  Variables variables(graph, grid, true);
  if (options.statistic == TestStatistic::q_tilde) bound_at_zero(variables);
  for (const Index v : variables.scanned) {
    require(!graph.parameters()[variables.positions[v]].fixed, "the parameter '",
            variables.names[v], "' is fixed, so it has no interval");
  }
  const Index points = variables.shape.size();
  const Campaign campaign("toys", static_cast<double>(points) * static_cast<double>(options.count),
                          1);
  const Observed observed(graph, variables, options);
  ToyFits source(graph, variables, observed.points, campaign.total, options);
  BatchFitter& fitter = source.fitter();
  fitter.set_guess(observed.guess);
  const auto check = observed.is_regular ? BatchFitter::Check::trust : BatchFitter::Check::hessian;
  const double tie = tie_margin(fitter, observed.minimum);
  constexpr Index usual_starts = 500;
  const bool has_several_minima = count_minima(observed.values, variables.shape, tie) > 1;
  const Index starts =
      std::min(points, options.starts.value_or(has_several_minima ? usual_starts : 0));
  const Vector candidates = spread_rows(observed.points, variables.size(), starts);

  const Vector statistics =
      campaign.run(options, source.batch(), [&](Index first, Index count, std::span<double> out) {
        const Vector truths = source.draw(first, count);
        std::ranges::copy(toy_statistics(fitter, truths, truths, variables.scanned, candidates,
                                         options.statistic, check),
                          out.begin());
      });
  if (options.inspect) options.inspect(source.evaluator());

  const HostArray zeros = HostArray::zeros(variables.shape);
  IntervalResult result{grid, observed.minimum, {}, starts, zeros, zeros, zeros};
  for (const Index v : variables.scanned)
    result.best.push_back(observed.best[v] + variables.offsets[v]);
  result.test_statistic = options.statistic;
  result.blind = variables.are_blind(variables.scanned);
  const Index first_axis = variables.scanned[0];
  for (Index point = 0; point < points; ++point) {
    const double real = result.statistic[point] = statistic_of(
        options.statistic, observed.values[point] - observed.minimum, observed.best[first_axis],
        observed.points[point * variables.size() + first_axis]);
    const auto own = std::span(statistics).subspan(point * options.count, options.count);
    const Index usable = std::ranges::count_if(own, [](double x) { return !std::isnan(x); });
    const Index extreme = std::ranges::count_if(own, [&](double x) { return x >= real - tie; });
    result.failed[point] = static_cast<double>(options.count - usable);
    result.p_value[point] =
        std::isnan(real) ? real : static_cast<double>(extreme) / static_cast<double>(usable);
  }
  result.warnings = toy_warnings(graph);
  return result;
}

}  // namespace knode
