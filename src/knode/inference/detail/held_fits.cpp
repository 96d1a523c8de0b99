#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/priors.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/held_fits.hpp>
#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference {
namespace {

Index only_unconstrained(const Graph& graph) {
  const Parameters& parameters = graph.parameters();
  constexpr std::size_t most_listed = 12;
  std::vector<Index> candidates = parameters.free();
  require(!candidates.empty(), "there is no free parameter to test");
  const std::vector<graph::Prior> priors = graph::priors_of(graph);
  std::erase_if(candidates, [&](Index p) { return !std::isnan(priors[p].sigma); });
  if (candidates.size() == 1) return candidates[0];
  if (candidates.empty()) candidates = parameters.free();
  std::vector<std::string> names;
  for (const Index p : std::span(candidates).first(std::min(most_listed, candidates.size())))
    names.push_back("'" + parameters[p].name + "'");
  if (candidates.size() > most_listed)
    names.back() += text(" and ", candidates.size() - most_listed, " more");
  throw InputError("name the parameter of interest, 'poi'; the candidates are " + join(names));
}

EvaluatorOptions evaluator_options(const Graph& graph, const CampaignOptions& options) {
  EvaluatorOptions settings = options_for_fitting(graph);
  // On a CPU, a larger batch takes longer to set up than it saves, and leaves the cache.
  if (!on_gpu) settings.batch = std::min<Index>(settings.batch, 64);
  settings.time_nodes = static_cast<bool>(options.inspect);
  return settings;
}

}  // namespace

Index parameter_of_interest(const Graph& graph, const std::string& name) {
  const Parameters& parameters = graph.parameters();
  const std::vector<Index> found =
      name.empty() ? std::vector{only_unconstrained(graph)} : parameters.find(name);
  const Parameter& first = parameters[found[0]];
  require(found.size() == 1, "the parameter of interest '", name,
          "' is an array: name one of its elements, such as '", first.name, "'");
  require(!first.fixed, "the parameter of interest '", name, "' is fixed; free it");
  const std::vector<Index> free = parameters.free();
  return std::ranges::find(free, found[0]) - free.begin();
}

HeldFits::HeldFits(const Graph& graph, const Variables& variables, const CampaignOptions& options)
    : variables_(variables),
      options_(options.minimizer),
      evaluator_(graph, evaluator_options(graph, options)),
      objective_(evaluator_) {
  options_.kinks |= graph::has_kinks(graph);
  options_.allow_idle = true;
  // The tolerance is tightened because Asimov data is made at the result of a fit. A small CLs
  // changes by more than 0.1% if that result is 0.001 sigma off. Among kinks, a fit cannot get
  // closer.
  if (options_.tolerance <= 1) options_.tolerance /= 100;
}

void HeldFits::set_guess(const Vector& covariance) {
  const Index n = variables_.size();
  if (std::ssize(covariance) != n * n) return;
  const Matrix given(n, covariance);
  const auto is_known = [&](Index i) { return given(i, i) > 0 && std::isfinite(given(i, i)); };
  if (std::ranges::any_of(first_indices(n), is_known))
    guess_ = completed(given, guessed_scales(variables_.start, variables_.box));
}

// Each unknown variable adds a row and a column to the Hessian. The inverse of that bordered matrix
// follows from the Schur complement.
void HeldFits::set_guess(const Matrix& covariance, const Vector& point) {
  set_guess(covariance.values);
  std::vector<Index> unknown = first_indices(guess_.size);
  std::erase_if(unknown, [&](Index v) { return guess_(v, v) == covariance(v, v); });
  if (unknown.empty()) return;
  Probe probe;
  probe.add(0, point);
  for (const Index v : unknown) {
    const double step = 1e-5 * std::sqrt(guess_(v, v));
    probe.x(probe.add(0, point))[v] += point[v] + step <= variables_.box.upper[v] ? step : -step;
  }
  probe.run(objective_);
  for (Index k = 0; k < std::ssize(unknown) && probe.valid(0); ++k) {
    const Index v = unknown[k];
    Vector column = probe[k + 1].gradient;
    add_multiple(column, -1, probe.gradient(0));
    for (double& element : column) element /= probe.x(k + 1)[v] - point[v];
    const double second = column[v];
    for (const Index later : std::span(unknown).subspan(k)) column[later] = 0;
    Vector response(guess_.size);
    add_multiple(response, -0.5, multiply(guess_, column));
    const double complement = second + dot(column, response);
    if (!(complement > 1e-6 * std::abs(second))) continue;
    guess_(v, v) = 0;
    response[v] = 1;
    for (Index i = 0; i < guess_.size; ++i)
      add_multiple(guess_.row(i), 2 * response[i] / complement, response);
  }
}

HeldFits::Request HeldFits::holding(Index v, double value, const Vector& minimum) const {
  Request request{v, {minimum}};
  if (guess_.size > 0) {
    Vector& predicted = request.starts.emplace_back(minimum);
    for (Index i = 0; i < guess_.size; ++i)
      predicted[i] += guess_(v, i) / guess_(v, v) * (value - minimum[v]);
  }
  for (Vector& start : request.starts) start[v] = value;
  return request;
}

std::vector<Minimum> HeldFits::fit(const std::vector<Request>& requests, bool with_covariance) {
  if (requests.empty()) return {};
  const Box& box = variables_.box;
  Probe probe;
  for (const Request& request : requests) {
    for (Vector start : request.starts) {
      for (Index i = 0; i < variables_.size(); ++i)
        start[i] = std::clamp(start[i], box.lower[i], box.upper[i]);
      probe.add(0, start);
    }
  }
  probe.run(objective_);

  std::vector<Problem> problems;
  Index row = 0;
  for (const auto& [held, starts] : requests) {
    Point lowest = probe[row++];
    for (std::size_t k = 1; k < starts.size(); ++k) {
      Point other = probe[row++];
      if (other.valid() && (!lowest.valid() || other.value < lowest.value))
        lowest = std::move(other);
    }
    Problem& problem =
        problems.emplace_back(Problem{lowest.x, box.lower, box.upper, guess_.values});
    if (held >= 0) problem.lower[held] = problem.upper[held] = lowest.x[held];
  }
  options_.covariance = with_covariance && variables_.size() <= largest_dense;
  std::vector<Minimum> minima = minimize(objective_, problems, options_);
  for (std::size_t k = 0; k < minima.size(); ++k) {
    if (minima[k].found_value() || problems[k].covariance.empty()) continue;
    problems[k].covariance.clear();
    minima[k] = minimize(objective_, {problems[k]}, options_).front();
  }
  return minima;
}

}  // namespace knode::detail::inference
