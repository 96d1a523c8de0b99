#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/minuit2.hpp>
#include <knode/inference/detail/weights.hpp>
#include <knode/inference/fit.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <cmath>

namespace knode {
namespace {

using detail::require;

Problem problem_of(const Evaluator& evaluator) {
  Problem problem{.start = evaluator.point()};
  for (const Index p : evaluator.variables()) {
    const Parameter& parameter = evaluator.graph().parameters()[p];
    const double start = problem.start[problem.lower.size()];
    problem.lower.push_back(parameter.fixed ? start : parameter.min);
    problem.upper.push_back(parameter.fixed ? start : parameter.max);
  }
  return problem;
}

std::vector<Index> minos_variables(const Evaluator& evaluator,
                                   const std::vector<std::string>& names) {
  const Parameters& parameters = evaluator.graph().parameters();
  const std::vector<Index>& variables = evaluator.variables();
  std::vector<Index> positions;
  for (const std::string& name : names) {
    bool any_free = false;
    for (const Index p : parameters.find(name)) {
      const auto found = std::ranges::find(variables, p);
      if (found == variables.end() || parameters[p].fixed) continue;
      any_free = true;
      const Index position = found - variables.begin();
      if (std::ranges::count(positions, position) == 0) positions.push_back(position);
    }
    require(any_free, "the parameter '", name, "' is fixed, so it has no profile errors");
  }
  return positions;
}

std::string failure_of(const Minimum& minimum, const std::vector<std::string>& names) {
  const std::string failed = "the fit did not converge: ";
  switch (minimum.outcome) {
    case Minimum::Outcome::converged:
      return "";
    case Minimum::Outcome::evaluation_limit:
      return failed + "it reached its limit of evaluations";
    case Minimum::Outcome::undetermined:
      return failed + "the objective does not determine " +
             (minimum.culprit < 0 ? "some parameter" : "'" + names[minimum.culprit] + "'") +
             " (the Hessian is not positive definite); fix or constrain it, or start nearer";
    default:
      return failed +
             "no step lowers the objective, though its slope is not zero; the minimum "
             "may lie at a kink (see the option 'kinks') or at the edge of the valid region, or "
             "there may be none";
  }
}

const Crossing* lower_point(const std::vector<ProfileErrors>& errors) {
  for (const ProfileErrors& both : errors) {
    for (const Crossing* side : {&both.lower, &both.upper}) {
      if (side->outcome == Crossing::Outcome::lower_point) return side;
    }
  }
  return nullptr;
}

// Shifts the values of the blind parameters.
void hide(FitResult& result, const Evaluator& evaluator) {
  for (std::size_t v = 0; v < result.values.size(); ++v) {
    const Parameter& parameter = evaluator.graph().parameters()[evaluator.variables()[v]];
    result.blind.push_back(parameter.blind.has_value());
    if (!parameter.blind) continue;
    result.values[v] += detail::graph::blinding_offset(parameter);
    if (!(result.errors[v] > parameter.blind->scale)) continue;
    result.warnings.push_back(detail::text(
        "the blind parameter '", parameter.name, "' is shifted by at most ", parameter.blind->scale,
        ", which is less than its error and so hides little; give its blinding a larger scale"));
  }
}

// One minimisation with its errors.
struct Attempt {
  Minimum minimum;
  std::vector<double> covariance;
  std::vector<ProfileErrors> errors;

  Attempt(Evaluator& evaluator, Problem problem, const std::vector<Index>& minos,
          FitOptions options) {
    options.minimizer.kinks |= detail::graph::has_kinks(evaluator.graph());
    const bool by_minuit = options.method == FitMethod::minuit2;
    const auto find_minimum = by_minuit ? detail::inference::minuit2::minimize : minimize;
    const auto find_errors =
        by_minuit ? detail::inference::minuit2::profile_errors : profile_errors;
    GraphObjective objective(evaluator);
    if (!evaluator.is_weighted()) {
      minimum = find_minimum(objective, {problem}, options.minimizer).front();
      covariance = minimum.covariance;
      if (minimum.converged())
        errors = find_errors(objective, problem, minimum, minos, options.minimizer);
      return;
    }

    // The tolerance is meant in true sigmas, whatever the size of the weights.
    double factor = detail::inference::guessed_factor(evaluator, problem);
    for (int round = 0; round < 2; ++round) {
      detail::inference::ScaledObjective scaled(objective, factor);
      const Index spent = minimum.evaluations;
      minimum = detail::inference::scaled(
          find_minimum(scaled, {problem}, options.minimizer).front(), 1 / factor);
      minimum.evaluations += spent;
      covariance = minimum.covariance;
      if (!minimum.converged()) return;
      covariance = detail::inference::corrected_covariance(evaluator, problem, minimum, factor);
      factor = 0;
      for (Index v = 0; v < std::ssize(minimum.point); ++v)
        factor = std::max(factor, overstatement(v));
      if (minimum.edm * factor <= options.minimizer.tolerance) break;
      problem.start = minimum.point;
    }
    for (const Index v : minos) {
      detail::inference::ScaledObjective own(objective, overstatement(v));
      errors.push_back(find_errors(own, problem,
                                   detail::inference::scaled(minimum, overstatement(v)), {v},
                                   options.minimizer)
                           .front());
    }
  }

  // By what factor the Hessian alone overstates a variable's variance.
  double overstatement(Index v) const {
    const Index diagonal = v * (std::ssize(minimum.point) + 1);
    const double factor = minimum.covariance[diagonal] / covariance[diagonal];
    return factor > 0 && std::isfinite(factor) ? factor : 1;
  }

  Index evaluations() const {
    Index count = minimum.evaluations;
    for (const ProfileErrors& e : errors) count += e.lower.evaluations + e.upper.evaluations;
    return count;
  }
};

}  // namespace

GraphObjective::GraphObjective(Evaluator& evaluator) : evaluator_(evaluator) {
  require(evaluator.capacity() == 1 || !evaluator.has_varying_inputs(),
          "a fit needs the same data in every entry of the batch, but an input varies");
}

void GraphObjective::evaluate(std::span<const Index> ids, std::span<const double> points,
                              std::span<double> values, std::span<double> gradients) {
  const Index columns = std::ssize(evaluator_.variables());
  for (Index first = 0; first < std::ssize(ids); first += evaluator_.capacity()) {
    const Index rows = std::min(evaluator_.capacity(), std::ssize(ids) - first);
    evaluator_.set_points(points.subspan(first * columns, rows * columns));
    const Evaluation& evaluation = evaluator_.gradient();
    std::ranges::copy(evaluation.objective, values.begin() + first);
    std::ranges::copy(evaluation.gradient, gradients.begin() + first * columns);
  }
  // Unlike machines may round differently, and their minimisers must not part ways.
  if (evaluator_.graph().split().spans_ranks()) {
    detail::parallel::take_from_first_rank(values);
    detail::parallel::take_from_first_rank(gradients);
  }
}

Index FitResult::position(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(detail::text("the fit has no free parameter '", name, "'",
                                  detail::suggestion(name, names)));
  }
  return found - names.begin();
}

EvaluatorOptions options_for_fitting(const Graph& graph) {
  constexpr double budget = 256 << 20;
  EvaluatorOptions options{.gradient = true};
  const Index free = std::ranges::count(graph.parameters(), false, &Parameter::fixed);
  options.batch = Evaluator::batch_within(graph, options, 2 * free, budget);
  return options;
}

FitResult fit(const Graph& graph, const FitOptions& options) {
  Evaluator evaluator(graph, options_for_fitting(graph));
  return fit(evaluator, options);
}

FitResult fit(Evaluator& evaluator, const FitOptions& options) {
  require(evaluator.graph().has_objective(), "there is nothing to minimise");
  require(!evaluator.variables().empty(), "there is no free parameter to fit");
  const std::vector<Index> minos = minos_variables(evaluator, options.minos);
  Problem problem = problem_of(evaluator);
  evaluator.set_points(problem.start);
  if (const auto& faults = evaluator.gradient().faults; !faults.empty()) {
    throw ComputeError(faults[0].message + ", at the start of the fit");
  }

  FitResult result;
  Attempt attempt(evaluator, problem, minos, options);
  // Like MINOS, it starts again when a profile leads to a lower point.
  for (int restarts = 4; restarts > 0 && lower_point(attempt.errors); --restarts) {
    result.evaluations += attempt.evaluations();
    problem.start = lower_point(attempt.errors)->point;
    attempt = Attempt(evaluator, problem, minos, options);
  }
  result.evaluations += attempt.evaluations();
  const auto& [minimum, covariance, errors] = attempt;
  evaluator.set_points(minimum.point);

  const Index n = std::ssize(minimum.point);
  for (Index v = 0; v < n; ++v) {
    result.names.push_back(evaluator.graph().parameters()[evaluator.variables()[v]].name);
    result.errors.push_back(std::sqrt(covariance[v * n + v]));
  }
  result.converged = minimum.converged() && !lower_point(errors);
  result.failure = lower_point(errors)
                       ? "the fit did not converge: profiles keep finding lower points"
                       : failure_of(minimum, result.names);
  result.minimum = minimum.value;
  result.edm = minimum.edm;
  result.values = minimum.point;
  result.at_limit = minimum.at_limit;
  result.covariance = HostArray({n, n}, covariance);
  result.weighted = minimum.converged() && evaluator.is_weighted();
  result.warnings = objective_warnings(evaluator.graph());
  std::ranges::move(point_warnings(evaluator, detail::graph::term_values(evaluator.graph())),
                    std::back_inserter(result.warnings));
  hide(result, evaluator);
  for (std::size_t k = 0; k < errors.size(); ++k) {
    const std::string& name = result.names[minos[k]];
    ProfileErrors& profile = result.minos[name] = errors[k];
    // These points would hold the true values.
    if (std::ranges::count(result.blind, true) > 0) profile.lower.point = profile.upper.point = {};
    if (result.failure.empty() && !(errors[k].lower.usable() && errors[k].upper.usable())) {
      result.failure =
          detail::text("the profile of '", name, "' was not found to rise by 1 ",
                       errors[k].lower.usable() ? "above" : "below", " the best value");
    }
  }
  return result;
}

}  // namespace knode
