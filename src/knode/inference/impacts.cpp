#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/priors.hpp>
#include <knode/inference/detail/fit_messages.hpp>
#include <knode/inference/detail/held_fits.hpp>
#include <knode/inference/impacts.hpp>
#include <knode/parallel/ranks.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

// One fit: a variable is held at a value, and the result goes to an element of an Impact.
struct Step {
  Index variable;
  double value;
  double* impact;
};

double size_of(const Impact& impact) {
  return std::fmax(std::fmax(std::abs(impact.postfit[0]), std::abs(impact.postfit[1])), -1.0);
}

}  // namespace

ImpactResult impacts(const Graph& graph, const ImpactOptions& options) {
  const Variables variables(graph, {}, true);
  const Index n = variables.size(), poi = parameter_of_interest(graph, options.poi);
  require(n > 1, "'", variables.names[poi],
          "' is the only free parameter, so there is no nuisance parameter to rank");
  HeldFits fits(graph, variables, options);
  FitOptions fit_options{.minimizer = options.minimizer};
  fit_options.minimizer.allow_idle = true;
  FitResult best = fit(fits.evaluator(), fit_options);
  if (!best.converged) throw ComputeError(best.failure);
  fits.set_guess(best.covariance.values());
  Vector point = fits.evaluator().point();
  parallel::take_from_first_rank(point);
  parallel::take_from_first_rank(best.errors);

  ImpactResult result{variables.names[poi], best.values[poi], best.errors[poi], best.blind[poi]};
  result.warnings = best.warnings;
  result.ranking.reserve(n);
  const std::vector<graph::Prior> priors = graph::priors_of(graph);
  std::vector<Step> steps;
  for (Index v = 0; v < n; ++v) {
    if (v == poi) continue;
    const Parameter& parameter = graph.parameters()[variables.positions[v]];
    const auto [center, sigma] = priors[variables.positions[v]];
    const double error = best.errors[v];
    const double pull = best.blind[v] ? not_a_number : (point[v] - center) / sigma;
    Impact& impact = result.ranking.emplace_back(
        Impact{parameter.name, best.values[v], error, pull, error / sigma});
    impact.blind = best.blind[v];
    for (const auto& [sides, size] : {std::pair{&impact.prefit, sigma}, {&impact.postfit, error}}) {
      sides->fill(not_a_number);
      for (int side = 0; side < 2 && std::isfinite(size); ++side) {
        const double value = point[v] + (side == 0 ? -size : size);
        steps.push_back({v, std::clamp(value, parameter.min, parameter.max), &(*sides)[side]});
      }
    }
  }

  // Each fit holds a few matrices on the host.
  const Campaign campaign("fits", static_cast<double>(steps.size()), 1);
  const double bytes = 6.0 * sizeof(double) * static_cast<double>(n * n);
  const Index batch = std::min(campaign_batch(graph, options, campaign.total, bytes),
                               std::max<Index>(1, static_cast<Index>((1 << 30) / bytes)));
  const Vector shifts =
      campaign.run(options, batch, [&](Index first, Index count, std::span<double> out) {
        std::vector<HeldFits::Request> requests;
        for (const Step& step : std::span(steps).subspan(first, count))
          requests.push_back(fits.holding(step.variable, step.value, point));
        std::ranges::transform(fits.fit(requests), out.begin(), [&](const Minimum& minimum) {
          return minimum.found_value() ? minimum.point[poi] - point[poi] : not_a_number;
        });
      });
  if (options.inspect) options.inspect(fits.evaluator());

  std::vector<std::string> failed;
  for (std::size_t k = 0; k < steps.size(); ++k) {
    *steps[k].impact = shifts[k];
    const std::string& name = variables.names[steps[k].variable];
    if (std::isnan(shifts[k]) && (failed.empty() || failed.back() != name)) failed.push_back(name);
  }
  if (!failed.empty())
    result.warnings.push_back("a fit failed, so an impact is NaN, for " + listed(failed));
  if (best.at_limit[poi]) {
    result.warnings.push_back("the best value of '" + result.poi +
                              "' lies on its limit, which keeps it from moving, so the impacts are "
                              "too small; widen the limits, or use Asimov data with a signal");
  }
  std::ranges::stable_sort(result.ranking, std::greater(), size_of);
  return result;
}

}  // namespace knode
