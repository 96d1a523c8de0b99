// The convolution of a true distribution with a resolution, as an integral over the true value. The
// integral is computed at a few hundred places that crowd around the peaks. The polynomials through
// those places fill a finer table of equal cells, in which an event needs no search. The finer
// table is left out if a peak is too narrow for it.

#include <knode/core/detail/text.hpp>
#include <knode/density/detail/integrator.hpp>
#include <knode/density/detail/tables.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

Interval true_range_of(const ShapeInput& input) {
  const auto [low, high] = input.reach.value_or(input.range());
  if (!input.has("true_range")) return {2 * low - high, 2 * high - low};
  const std::vector<double> ends = input.constants("true_range");
  require(ends.size() == 2 && ends[0] < ends[1] && std::isfinite(ends[1] - ends[0]),
          "'true_range' must be [low, high], finite and rising");
  return {ends[0], ends[1]};
}

// Returns the features of the convolution. Its peaks are the peaks and the steps of the true
// distribution, shifted and widened by the resolution.
Features smeared_features(const Features& truth, const Features& resolution,
                          const Interval& true_range, const Interval& range) {
  std::vector<Features::Peak> sources = truth.peaks;
  for (const Expression& root : truth.roots) sources.push_back({root, 0});
  for (const Expression& kink : truth.kinks) {
    if (truth.peaks.empty() && sources.size() < 4) sources.push_back({kink, 0});
  }
  const double margin = (range.high - range.low) / 4;
  for (const double end : {true_range.low, true_range.high}) {
    if (end > range.low - margin && end < range.high + margin) sources.push_back({end, 0});
  }
  constexpr std::size_t most = 12;
  Features features;
  for (const auto& [bias, spread] : resolution.peaks) {
    for (const auto& [center, width] : sources) {
      if (features.peaks.size() < most)
        features.peaks.push_back({center + bias, hypot(width, spread)});
    }
  }
  // Each kink of the resolution turns each step and kink of the true distribution into a kink.
  std::vector<Expression> steps = truth.kinks;
  steps.insert(steps.end(), {true_range.low, true_range.high});
  for (const Expression& kink : resolution.kinks) {
    for (const Expression& step : steps) {
      if (features.kinks.size() < 2 * most && truth.peaks.empty())
        features.kinks.push_back(step + kink);
    }
  }
  for (const auto& [rows, edge] : resolution.edges) {
    for (const double end : {true_range.low, true_range.high})
      features.edges.push_back({rows, edge + end});
  }
  return features;
}

// Returns the peaks of the integrand in the tails. Far from a peak, the product of two Gaussians is
// largest between their centres.
std::vector<Features::Peak> overlaps(const Features& truth, const Features& resolution,
                                     const Expression& place) {
  constexpr std::size_t most = 4;
  std::vector<Features::Peak> peaks;
  for (const auto& [center, width] : truth.peaks) {
    for (const auto& [bias, spread] : resolution.peaks) {
      const Expression share = width * width / (width * width + spread * spread);
      if (peaks.size() < most)
        peaks.push_back({center + share * (place - bias - center), spread * sqrt(share)});
    }
  }
  return peaks;
}

// Returns the width of the narrowest peak at the parameters' present values. The result is empty if
// any width is not known.
std::optional<double> narrowest(const ShapeInput& input, const std::vector<Features::Peak>& peaks) {
  double least = infinity;
  for (const auto& [center, width] : peaks) {
    const std::optional<double> own = input.calculus.estimate(input.integrator.typical(width));
    if (!(own > 0)) return std::nullopt;
    least = std::min(least, own.value_or(0));
  }
  return least;
}

// Returns enough panels that each is at most e times as far from the peak as the one before.
int panels_for_peak(double length, std::optional<double> width) {
  return width ? static_cast<int>(
                     std::clamp(std::ceil(2 * std::asinh(length / 2 / *width)), 10.0, 40.0))
               : 16;
}

// The mesh counts as a constant in a derivative. If the integrand has a step that moves, Leibniz's
// rule adds the step's height to the derivative. This function returns a term whose value is 0, and
// whose derivative is that height.
Expression moving_step(Calculus& calculus, const Expression& integrand, Variable m,
                       const Expression& place, const Interval& range) {
  const double gap = 1e-10 * (range.high - range.low);
  const Expression height = calculus.substitute(integrand, {{m, place - gap}}) -
                            calculus.substitute(integrand, {{m, place + gap}});
  return with_derivatives(0,
                          {{place, where((place > range.low) & (place < range.high), height, 0)}});
}

// Tabulates the part for each combination of the categories that it depends on.
Expression tabulated(const ShapeInput& input, const Part& part, const Variables& categories,
                     const Rule& rule, bool takes_logs) {
  Calculus& calculus = input.calculus;
  const Variable x = input.variable();
  const Interval range = input.reach.value_or(input.range());
  const auto [low, high] = range;
  const auto on_panels = [&](const Assignment& category) {
    const Expression own = calculus.substitute(part.value, category);
    return tabulate_on_panels(
        calculus, takes_logs ? log(max(own, 1e-290)) : own,
        {x, -1, range.low, range.high, calculus.substitute(part.features, category), rule});
  };
  constexpr int most_cells = 1 << 13;
  const double detail =
      std::min((high - low) / rule.equal_panels, narrowest(input, part.features.peaks).value_or(0));
  const int cells = cells_for(12 * (high - low), detail, 256, most_cells);
  if (takes_logs && cells < most_cells)
    return exp(tabulate(calculus, on_panels, categories, x, {low, high}, {cells, 4}, calculus[x]));
  std::vector<Expression> tables;
  for (const Assignment& category : calculus.combinations(categories))
    tables.push_back(on_panels(category));
  const Expression table = choose(calculus.combination_index(categories), tables);
  return takes_logs ? flushed_exp(table) : part.sign == Part::Sign::any ? table : max(table, 0);
}

}  // namespace

Part convolution_shape(const ShapeInput& input) {
  require(input.factor.components.size() == 2,
          "it needs 2 components, the true distribution and the resolution, not ",
          input.factor.components.size());
  Calculus& calculus = input.calculus;
  const Variable x = input.variable(), m = calculus.add_variable();
  const Interval range = input.reach.value_or(input.range()), true_range = true_range_of(input);
  require(!input.integrator.is_sampled({x}),
          "it cannot be normalised on a sample of its observable alone");
  const double reach = std::max(true_range.high - range.low, range.high - true_range.low);
  const auto on = [&](const Interval& interval) {
    Box box = input.box;
    box[x] = interval;
    return box;
  };
  const Part truth =
      input.component(0, on(input.has("true_range") ? true_range : range), true_range);
  Part resolution = input.component(1, on({-reach, reach}), {});
  if (resolution.features.peaks.empty())
    resolution.features.peaks = {{0, (range.high - range.low) / 200}};

  // `smear` returns the integral over the true value of the true density times a response. The
  // response changes quickly where the resolution is centred on one of the `places`.
  const Expression true_density = calculus.substitute(truth.value, {{x, calculus[m]}});
  const bool has_peaks = !truth.features.peaks.empty();
  const std::optional<double> resolution_width = narrowest(input, resolution.features.peaks);
  const double true_length = true_range.high - true_range.low;
  const int peak_panels =
      std::max(panels_for_peak(true_length, resolution_width),
               panels_for_peak(true_length, narrowest(input, truth.features.peaks)));
  const std::vector<Factor>& components = input.factor.components;
  const bool falls_fast = components[0].pdf != "formula" && components[0].pdf != "breit_wigner" &&
                          components[0].pdf != "exponential";
  const auto steps_of = [](const Factor& factor, const Part& own) {
    return factor.pdf == "formula" ? own.features.kinks : std::vector<Expression>();
  };
  const auto smear = [=, &calculus, true_steps = steps_of(components[0], truth),
                      offsets = steps_of(components[1], resolution)](
                         const Expression& response, const std::vector<Expression>& places) {
    Features features = truth.features;
    std::vector<Expression> steps = true_steps;
    for (const Expression& place : places) {
      features.add(resolution.features.changed([&](const Expression& z) { return place - z; },
                                               std::identity()));
      if (falls_fast) features.add({overlaps(truth.features, resolution.features, place)});
      for (const Expression& offset : offsets) steps.push_back(place - offset);
    }
    const Rule rule{8, calculus.refined(has_peaks ? 2 : 96), calculus.refined(peak_panels), false};
    const Expression integrand = true_density * response;
    Expression sum =
        calculus.integral(integrand, m, true_range.low, true_range.high, features, rule);
    for (const Expression& step : steps)
      sum = sum + moving_step(calculus, integrand, m, step, true_range);
    return sum;
  };
  const Expression exact =
      smear(calculus.substitute(resolution.value, {{x, calculus[x] - calculus[m]}}), {calculus[x]});

  Part part{.value = exact,
            .sign = std::min(truth.sign, resolution.sign),
            .features = smeared_features(truth.features, resolution.features, true_range, range),
            .is_valid = truth.is_valid & resolution.is_valid,
            .demand = text("in the true distribution (", truth.demand, "), or in the resolution (",
                           resolution.demand, ")")};
  if (known(truth.is_valid) == 1 || known(resolution.is_valid) == 1)
    part.demand = known(truth.is_valid) == 1 ? "in the resolution, " + resolution.demand
                                             : "in the true distribution, " + truth.demand;

  Variables others = calculus.needs(exact);
  others.erase(x);
  const bool is_per_event = !calculus.are_discrete(others),
             is_known = has_peaks && truth.features.edges.empty();
  // A table whose features are known is cheaper to integrate than the resolution's integral.
  if (resolution.area && (is_per_event || !is_known)) {
    part.area = [=, &calculus](const Expression& a, const Expression& b) {
      return smear(resolution.area(a - calculus[m], b - calculus[m]), {a, b});
    };
  }
  if (is_per_event) return part;
  int per_peak =
      panels_for_peak(range.high - range.low, narrowest(input, part.features.peaks)) * 3 / 2;
  // A narrow peak reveals the kinks of the resolution, and the peak's own tails take over suddenly.
  for (const Features::Peak& peak : truth.features.peaks) {
    if (!(4 * narrowest(input, {peak}).value_or(0) < resolution_width.value_or(infinity))) continue;
    per_peak = std::max(per_peak, 48);
    for (const Expression& kink : resolution.features.kinks)
      part.features.peaks.push_back({peak.center + kink, peak.width});
  }
  // Without a peak of its own, the result may have details as fine as the resolution anywhere.
  const double length = range.high - range.low;
  const Rule rule{8, calculus.refined(is_known ? 4 : cells_for(length, resolution_width, 32, 512)),
                  calculus.refined(per_peak), false};
  // The table holds the logarithm where possible, since a polynomial follows that far into the
  // tails.
  part.value = tabulated(input, part, others, rule, resolution.sign == Part::Sign::positive);
  return part;
}

}  // namespace knode::detail::density
