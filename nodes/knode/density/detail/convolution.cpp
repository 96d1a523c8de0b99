// The convolution of a true distribution with a resolution, as an integral over the true value. It
// is computed at a few hundred places that crowd around its peaks. The polynomials through those
// fill a finer table of equal cells, in which an event needs no search.

#include <knode/core/detail/text.hpp>
#include <knode/density/detail/integrator.hpp>
#include <knode/density/detail/tables.hpp>

#include <cmath>

namespace knode::detail::density {
namespace {

Interval true_range_of(const ShapeInput& input) {
  const auto [low, high] = input.range();
  if (!input.has("true_range")) return {2 * low - high, 2 * high - low};
  const std::vector<double> ends = input.constants("true_range");
  require(ends.size() == 2 && ends[0] < ends[1] && std::isfinite(ends[1] - ends[0]),
          "'true_range' must be [low, high], finite and rising");
  return {ends[0], ends[1]};
}

// The peaks of the result: those of the true distribution, and its steps, as the resolution shows
// them.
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
  return features;
}

}  // namespace

Part convolution_shape(const ShapeInput& input) {
  require(input.factor.components.size() == 2,
          "it needs 2 components, the true distribution and the resolution, not ",
          input.factor.components.size());
  Calculus& calculus = input.calculus;
  const Variable x = input.variable(), m = calculus.add_variable();
  const Interval range = input.range(), true_range = true_range_of(input);
  require(!input.integrator.is_sampled({x}),
          "it cannot be normalised on a sample of its observable alone");
  const double reach = std::max(true_range.high - range.low, range.high - true_range.low);
  const auto on = [&](const Interval& interval) {
    Box box = input.box;
    box[x] = interval;
    return box;
  };
  const Part truth = input.component(0, on(input.has("true_range") ? true_range : range));
  Part resolution = input.component(1, on({-reach, reach}));
  if (resolution.features.peaks.empty())
    resolution.features.peaks = {{0, (range.high - range.low) / 200}};

  // The integral over the true value of its density times a response, which changes quickly where
  // the resolution is centred on one of the `places`.
  const Expression true_density = calculus.substitute(truth.value, {{x, calculus[m]}});
  const bool has_peaks = !truth.features.peaks.empty();
  const auto smear = [=, &calculus](const Expression& response,
                                    const std::vector<Expression>& places) {
    Features features = truth.features;
    for (const Expression& place : places) {
      features.add(resolution.features.changed([&](const Expression& z) { return place - z; },
                                               std::identity()));
    }
    const Rule rule{8, calculus.refined(has_peaks ? 2 : 96), calculus.refined(10), false};
    return calculus.integral(true_density * response, m, true_range.low, true_range.high, features,
                             rule);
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
  if (!calculus.are_discrete(others)) {
    if (!resolution.area) return part;
    part.area = [=, &calculus](const Expression& a, const Expression& b) {
      return smear(resolution.area(a - calculus[m], b - calculus[m]), {a, b});
    };
    return part;
  }
  // A polynomial follows the logarithm far into the tails.
  const bool takes_logs = resolution.sign == Part::Sign::positive;
  const auto coarse = [&](const Assignment& categories) {
    const Rule rule{8, calculus.refined(has_peaks ? 4 : 48), calculus.refined(14), false};
    const Expression own = calculus.substitute(exact, categories);
    const Expression table = tabulate_on_panels(
        calculus, takes_logs ? log(max(own, 1e-290)) : own,
        {x, -1, range.low, range.high, calculus.substitute(part.features, categories), rule});
    return takes_logs ? exp(table) : table;
  };
  part.value = tabulate(calculus, coarse, others, x, range, {512, 4}, calculus[x]);
  if (!takes_logs && part.sign != Part::Sign::any) part.value = max(part.value, 0);
  return part;
}

}  // namespace knode::detail::density
