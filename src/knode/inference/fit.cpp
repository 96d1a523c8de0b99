#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/fit_messages.hpp>
#include <knode/inference/detail/inversion.hpp>
#include <knode/inference/detail/minuit2.hpp>
#include <knode/inference/detail/starts.hpp>
#include <knode/inference/detail/weights.hpp>
#include <knode/inference/fit.hpp>
#include <knode/inference/warnings.hpp>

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

// Returns whether a parameter that is fixed at 0 may leave others idle. A yield that is fixed at 0
// takes all effect from its shape, just as a yield does that its limit holds.
bool switches_parameters_off(const Evaluator& evaluator) {
  const Graph& graph = evaluator.graph();
  const std::vector<bool> used = detail::graph::ancestors(graph, detail::graph::term_values(graph));
  bool has_zero = false;
  for (const Parameter& parameter : graph.parameters()) {
    if (!parameter.fixed && !parameter.sigma && !used[parameter.node]) return false;
    has_zero |= parameter.fixed && parameter.value == 0 && used[parameter.node];
  }
  return has_zero;
}

void check(const FitOptions& options, Index variables) {
  constexpr Index most_numbers = Index{1} << 26;
  require(options.starts >= 1, "the number of starts must be at least 1, not ", options.starts);
  require(options.starts <= most_numbers / (variables + 64), options.starts,
          " starts are too many: this fit takes at most ", most_numbers / (variables + 64));
  require(options.errors || options.minos.empty(),
          "profile errors start from the parabolic ones, so a fit without errors cannot find them");
  if (options.errors || options.method == FitMethod::minuit2)
    detail::inference::require_room_for_hessian(variables);
}

// Minimises from all starts, and moves the problem's start to the lowest point that they reach.
void try_starts(Evaluator& evaluator, Problem& problem, const FitOptions& options,
                FitResult& result) {
  GraphObjective objective(evaluator);
  const double factor =
      evaluator.is_weighted() ? detail::inference::guessed_factor(evaluator, problem) : 1;
  detail::inference::ScaledObjective scaled(objective, factor);
  MinimizerOptions quick = options.minimizer;
  quick.covariance = false;
  double lowest = infinity;
  for (const Minimum& minimum : minimize(
           scaled,
           detail::inference::with_random_starts(problem, evaluator, options.starts, options.seed),
           quick)) {
    result.evaluations += minimum.evaluations;
    result.start_minima.push_back(minimum.found_value() ? minimum.value / factor
                                                        : detail::not_a_number);
    // Of equal minima, the first is kept, and one that has converged comes before one that has not.
    const double rank = minimum.value + (minimum.converged() ? 0 : 0.01);
    if (!(rank < lowest - 1e-3)) continue;
    lowest = rank;
    problem.start = minimum.point;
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
void shift_blind_values(FitResult& result, const Evaluator& evaluator) {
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
  std::vector<double> covariance;  ///< corrected for weights
  std::vector<ProfileErrors> errors;

  Attempt(Evaluator& evaluator, Problem problem, const std::vector<Index>& minos,
          const FitOptions& options) {
    const bool by_minuit = options.method == FitMethod::minuit2;
    const auto find_minimum = by_minuit ? detail::inference::minuit2::minimize : minimize;
    const auto find_errors =
        by_minuit ? detail::inference::minuit2::profile_errors : profile_errors;
    GraphObjective objective(evaluator);
    if (!evaluator.is_weighted()) {
      minimum = std::move(find_minimum(objective, {problem}, options.minimizer).front());
      if (minimum.converged() && !minos.empty())
        errors = find_errors(objective, problem, minimum, minos, options.minimizer);
      covariance = std::move(minimum.covariance);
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
      if (!minimum.converged() || !options.errors) return;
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

  // Returns the factor by which the Hessian alone overstates a variable's variance.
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

GraphObjective::GraphObjective(Evaluator& evaluator)
    : evaluator_(evaluator), hints_(detail::inference::hints_of(evaluator)) {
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
  hints_->agree(values);
  hints_->agree(gradients);
}

detail::inference::Hints* GraphObjective::hints() { return hints_.get(); }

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
  options.batch = Evaluator::batch_within(
      graph, options,
      std::min(2 * free, detail::inference::rows_in_cache(std::max<Index>(free, 1))), budget);
  return options;
}

FitResult fit(const Graph& graph, const FitOptions& options) {
  Evaluator evaluator(graph, options_for_fitting(graph));
  return fit(evaluator, options);
}

FitResult fit(Evaluator& evaluator, const FitOptions& given) {
  require(evaluator.graph().has_objective(), "there is nothing to minimise");
  require(!evaluator.variables().empty(), "there is no free parameter to fit");
  const Index n = std::ssize(evaluator.variables());
  check(given, n);
  const std::vector<Index> minos = minos_variables(evaluator, given.minos);
  FitOptions options = given;
  options.minimizer.kinks |= detail::graph::has_kinks(evaluator.graph());
  options.minimizer.allow_idle |= switches_parameters_off(evaluator);
  options.minimizer.covariance = options.errors;

  FitResult result{.has_errors = options.errors};
  Problem problem = problem_of(evaluator);
  if (given.start)
    result.warnings = detail::inference::start_from(*given.start, evaluator, problem);
  if (options.starts > 1) try_starts(evaluator, problem, options, result);
  evaluator.set_points(problem.start);
  if (const auto& faults = evaluator.gradient().faults; !faults.empty()) {
    throw ComputeError(faults[0].message + ", at the start of the fit");
  }

  Attempt attempt(evaluator, problem, minos, options);
  // Like MINOS, the fit starts again when a profile leads to a lower point.
  for (int restarts = 4; restarts > 0 && lower_point(attempt.errors); --restarts) {
    result.evaluations += attempt.evaluations();
    problem.start = lower_point(attempt.errors)->point;
    attempt = Attempt(evaluator, problem, minos, options);
  }
  result.evaluations += attempt.evaluations();
  auto& [minimum, covariance, errors] = attempt;
  result.converged = minimum.converged() && !lower_point(errors);
  result.failure = lower_point(errors)
                       ? "the fit did not converge: profiles keep finding lower points"
                       : detail::inference::failure_of(minimum, evaluator);
  evaluator.set_points(minimum.point);

  const Index rows = options.errors || n <= FitResult::most_without_errors ? n : 0;
  if (!options.errors) covariance.assign(rows * rows, detail::not_a_number);
  for (Index v = 0; v < n; ++v) {
    result.names.push_back(evaluator.graph().parameters()[evaluator.variables()[v]].name);
    result.errors.push_back(v < rows ? std::sqrt(covariance[v * n + v]) : detail::not_a_number);
  }
  result.minimum = minimum.value;
  result.edm = minimum.edm;
  result.values = minimum.point;
  result.at_limit = minimum.at_limit;
  if (options.errors) result.irregular = minimum.is_irregular;
  result.covariance = HostArray({rows, rows}, std::move(covariance));
  result.weighted = minimum.converged() && options.errors && evaluator.is_weighted();
  const auto warn = [&](std::vector<std::string> warnings) {
    std::ranges::move(warnings, std::back_inserter(result.warnings));
  };
  warn(objective_warnings(evaluator.graph()));
  warn(point_warnings(evaluator, detail::graph::term_values(evaluator.graph())));
  shift_blind_values(result, evaluator);
  for (std::size_t k = 0; k < errors.size(); ++k) {
    const std::string& name = result.names[minos[k]];
    ProfileErrors& profile = result.minos[name] = errors[k];
    // The points of the crossings would reveal the true values of blind parameters.
    if (std::ranges::count(result.blind, true) > 0) profile.lower.point = profile.upper.point = {};
    if (result.failure.empty() && !(errors[k].lower.usable() && errors[k].upper.usable())) {
      result.failure =
          detail::text("the profile of '", name, "' was not found to rise by 1 ",
                       errors[k].lower.usable() ? "above" : "below", " the best value");
    }
  }
  warn(detail::inference::result_warnings(result));
  return result;
}

}  // namespace knode
