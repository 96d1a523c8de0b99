#include <knode/core/detail/random.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/inference/detail/search.hpp>
#include <knode/inference/detail/starts.hpp>

#include <algorithm>

namespace knode::detail::inference {
namespace {

// Nothing says how far an open range should be searched, so each start has a `spread` of its own.
double random_start(const Parameter& parameter, double given, double spread, Draws draws) {
  const double lower = parameter.min, upper = parameter.max;
  if (parameter.sigma) {
    const double x = *parameter.center + *parameter.sigma * draws.normal();
    if (lower < x && x < upper) return x;
  }
  if (std::isfinite(upper - lower))
    return parameter.sigma ? given : std::lerp(lower, upper, draws.next());
  if (parameter.sigma) return given;
  if (std::isinf(lower) && std::isinf(upper))
    return given + spread * (given == 0 ? 1 : std::abs(given)) * draws.normal();
  const double limit = std::isfinite(lower) ? lower : upper, inward = limit == lower ? 1 : -1;
  return limit + (given == limit ? inward : given - limit) * std::exp(spread * draws.normal());
}

}  // namespace

std::vector<std::string> start_from(const FitResult& earlier, const Evaluator& evaluator,
                                    Problem& problem) {
  require(earlier.values.size() == earlier.names.size(), "the earlier fit has ",
          earlier.names.size(), " names, but ", earlier.values.size(), " values");
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t k = 0; k < earlier.names.size(); ++k) positions[earlier.names[k]] = k;
  std::vector<std::string> warnings;
  bool has_any = false;
  for (std::size_t v = 0; v < problem.start.size(); ++v) {
    const Parameter& parameter = evaluator.graph().parameters()[evaluator.variables()[v]];
    const auto found = positions.find(parameter.name);
    if (found == positions.end() || parameter.fixed) continue;
    has_any = true;
    const std::size_t k = found->second;
    const bool is_shifted = k < earlier.blind.size() && earlier.blind[k];
    require(std::isfinite(earlier.values[k]), "the earlier fit has no finite value for '",
            parameter.name, "'");
    const double value = earlier.values[k] - (is_shifted ? graph::blinding_offset(parameter) : 0);
    problem.start[v] = std::clamp(value, parameter.min, parameter.max);
    if (problem.start[v] == value || is_shifted) continue;
    warnings.push_back(text("the earlier fit has '", parameter.name, "' at ", value,
                            ", outside its limits, so this fit starts at the limit"));
  }
  require(has_any, "the earlier fit has none of the parameters that are free now");
  return warnings;
}

std::vector<Problem> with_random_starts(const Problem& problem, const Evaluator& evaluator,
                                        Index count, std::uint64_t seed) {
  std::vector<Problem> problems(count, problem);
  for (Index k = 1; k < count; ++k) {
    const auto number = static_cast<double>(k);
    const double spread = 3 * std::pow(100, -Draws(seed, number, -1).next());
    for (std::size_t v = 0; v < problem.start.size(); ++v) {
      if (problem.lower[v] == problem.upper[v]) continue;
      const Index p = evaluator.variables()[v];
      problems[k].start[v] = random_start(evaluator.graph().parameters()[p], problem.start[v],
                                          spread, {seed, number, p});
    }
  }
  return problems;
}

std::optional<Problem> just_inside(Objective& objective, const Problem& problem) {
  if (problem.lower.empty() && problem.upper.empty()) return std::nullopt;
  const Box box = checked_box(problem, {});
  const auto moved = [&](double margins, double pinned_sign) {
    Problem inside{problem.start, box.lower, box.upper, {}, problem.id};
    for (Index i = 0; i < std::ssize(inside.start); ++i) {
      double& x = inside.start[i];
      const bool is_low = x == box.lower[i], is_high = x == box.upper[i];
      if (!is_low && !is_high) continue;
      const double size = box.pins(i) ? 1e-85 : std::min(box.upper[i] - box.lower[i], 1.0);
      const double inward = box.pins(i) ? pinned_sign : is_low ? 1 : -1;
      x += inward * margins * 1e-15 * std::max(std::abs(x), size);
      if (is_low) inside.lower[i] = x;
      if (is_high) inside.upper[i] = x;
    }
    return inside;
  };
  for (const double sign : {1, -1}) {
    Probe probe;
    for (const double margins : {1, 16}) probe.add(problem.id, moved(margins, sign).start);
    probe.run(objective);
    if (!probe.valid(0) || !(std::abs(probe.value(1) - probe.value(0)) < 1e-3)) continue;
    // If a nearly infinite slope pushes a free variable inside, the variable starts further in,
    // because its scale cannot be measured so close to the limit.
    Problem inside = moved(1, sign);
    for (Index i = 0; i < std::ssize(inside.start); ++i) {
      const double slope = probe.gradient(0)[i], margin = inside.start[i] - problem.start[i];
      if (box.pins(i) || slope * margin >= 0 ||
          std::abs(slope) < 1.1 * std::abs(probe.gradient(1)[i]))
        continue;
      const double size = std::max(std::abs(inside.start[i]), 1.0);
      inside.start[i] += std::copysign(1e-6 * std::min(size, box.upper[i] - box.lower[i]), margin);
    }
    return inside;
  }
  return std::nullopt;
}

}  // namespace knode::detail::inference
