#include <knode/inference/detail/hints.hpp>
#include <knode/inference/detail/other_basins.hpp>

namespace knode::detail::inference {
namespace {

// Returns a step of about 0.3 sigma for each variable with kinks. In that step, the other variables
// follow their correlations.
std::vector<Vector> kink_steps(const Hints& hints, const Descent& descent) {
  constexpr std::size_t most = 32;
  const std::vector<Index> held = descent.held();
  std::vector<Vector> steps;
  for (const Index i : hints.kinked_variables()) {
    if (steps.size() == most) break;
    Vector unit(descent.point().x.size());
    unit[i] = 1;
    const std::optional<Vector> column = descent.metric().times(unit, held);
    if (!column || !((*column)[i] > 0)) continue;
    add_multiple(steps.emplace_back(unit.size()), 0.3 * std::sqrt(2 / (*column)[i]), *column);
  }
  return steps;
}

// Adds the point at this multiple of a step to the probe, clamped to the limits.
void add_step(Probe& probe, Index id, const Descent& descent, double factor, const Vector& step) {
  const std::span<double> x = probe.x(probe.add(id, descent.point().x));
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = std::clamp(x[i] + factor * step[i], descent.box().lower[i], descent.box().upper[i]);
}

// Returns how much the slope along the step has risen between the two points.
double steepening(const Point& from, const Point& to) {
  return sum_of(0, std::ssize(from.x), [&](Index i) {
    return (to.gradient[i] - from.gradient[i]) * (to.x[i] - from.x[i]);
  });
}

}  // namespace

std::optional<Point> point_that_releases_limit(Objective& objective, const Descent& descent,
                                               Curvature& curvature, const std::vector<Index>& idle,
                                               const Vector& start) {
  const std::vector<Index> held = descent.held();
  if (held.empty()) return std::nullopt;
  const Box& box = descent.box();
  Probe probe;
  for (const double factor : {1.0, 0.0, -1.0}) {
    const std::span<double> x = probe.x(probe.add(curvature.id, descent.point().x));
    for (const Index i : idle) {
      const double other = factor * start[i];
      x[i] = box.lower[i] < other && other < box.upper[i] ? other : start[i];
    }
  }
  probe.run(objective);
  curvature.evaluations += probe.size();
  for (Index row = 0; row < probe.size(); ++row) {
    const auto is_released = [&](Index i) {
      return probe.gradient(row)[i] * descent.point().gradient[i] < 0;
    };
    if (probe.valid(row) && std::ranges::any_of(held, is_released)) return probe[row];
  }
  return std::nullopt;
}

std::optional<Point> point_beyond_kink(Objective& objective, const Descent& descent,
                                       Curvature& curvature) {
  constexpr double expected_steepening = 2 * 0.3 * 0.3;
  double least_ratio = 0.9;
  std::optional<Point> softest;
  std::vector<Vector> steps = kink_steps(*objective.hints(), descent);
  for (int pass = 0; pass < 2; ++pass) {
    Probe probe;
    for (const Vector& step : steps) {
      for (const double sign : {-1, 1}) add_step(probe, curvature.id, descent, sign, step);
    }
    probe.run(objective);
    curvature.evaluations += probe.size();
    // If the metric has misjudged the length of a step, the step is rescaled and tried again.
    std::vector<Vector> again;
    for (Index k = 0; k < std::ssize(steps); ++k) {
      const double below = steepening(descent.point(), probe[2 * k]);
      const double above = steepening(descent.point(), probe[2 * k + 1]);
      const double steep = std::max(below, above), ratio = std::min(below, above) / steep;
      if (!probe.valid(2 * k) || !probe.valid(2 * k + 1) || !(steep > 0)) continue;
      if (const double factor = std::sqrt(expected_steepening / steep);
          factor > 2 || factor < 0.5) {
        add_multiple(again.emplace_back(steps[k].size()), factor, steps[k]);
      } else if (ratio < least_ratio) {
        least_ratio = ratio;
        softest = probe[below < above ? 2 * k : 2 * k + 1];
      }
    }
    steps = std::move(again);
  }
  return softest;
}

}  // namespace knode::detail::inference
