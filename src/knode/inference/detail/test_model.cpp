#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/asimov_builder.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/asymptotics.hpp>
#include <knode/inference/detail/fit_messages.hpp>
#include <knode/inference/detail/test_model.hpp>
#include <knode/inference/warnings.hpp>

namespace knode::detail::inference {
namespace {

Variables variables_of(const Graph& graph, const TestOptions& options, TestStatistic statistic) {
  Variables variables(graph, {}, true);
  const Index poi = parameter_of_interest(graph, options.poi);
  const Parameter& parameter = graph.parameters()[variables.positions[poi]];
  require(!parameter.blind, "the parameter of interest '", parameter.name,
          "' is blind, and a test of the real data would reveal its value; test Asimov data, or "
          "remove the blinding");
  require(std::isfinite(options.null) && parameter.min <= options.null &&
              (statistic == TestStatistic::t ? options.null <= parameter.max
                                             : options.null < parameter.max),
          "the null value ", options.null, " of '", parameter.name,
          "' must lie within its limits [", parameter.min, ", ", parameter.max,
          "] and leave room for a signal above it; widen the limits, or give another null value");
  if (statistic == TestStatistic::q_tilde || statistic == TestStatistic::q0) {
    variables.box.lower[poi] = options.null;
    variables.start[poi] = std::max(variables.start[poi], options.null);
  }
  return variables;
}

// Returns the values and the covariance of an earlier fit, as far as that fit has these variables.
// A blind parameter is skipped, because its shifted value is of no use.
std::pair<Vector, Matrix> taken_from(const FitResult& fit, const Variables& variables) {
  const Index size = std::ssize(fit.names), n = variables.size();
  require(std::ssize(fit.values) == size, "the earlier fit has ", size, " names, but ",
          fit.values.size(), " values");
  std::map<std::string_view, Index> positions;
  for (Index k = 0; k < size; ++k) {
    const bool is_blind = k < std::ssize(fit.blind) && fit.blind[k];
    if (!is_blind && std::isfinite(fit.values[k])) positions[fit.names[k]] = k;
  }
  Vector start = variables.start;
  std::vector<std::pair<Index, Index>> shared;
  for (Index v = 0; v < n; ++v) {
    const auto found = positions.find(variables.names[v]);
    if (found == positions.end()) continue;
    start[v] =
        std::clamp(fit.values[found->second], variables.box.lower[v], variables.box.upper[v]);
    shared.emplace_back(v, found->second);
  }
  if (fit.covariance.size() != size * size || shared.empty()) return {start, {}};
  Matrix covariance(n);
  for (const auto& [v, k] : shared) {
    for (const auto& [w, l] : shared) covariance(v, w) = fit.covariance[k * size + l];
  }
  return {start, std::move(covariance)};
}

bool has_counts(const Graph& graph) {
  return std::ranges::any_of(graph::observations_in_use(graph), [&](const auto& observation) {
    const std::string& op = graph.vertex(observation.statistic.node()).node.op;
    return op.starts_with("poisson") || op.starts_with("unbinned");
  });
}

}  // namespace

TestModel::TestModel(const Graph& graph, const TestOptions& options, std::string_view test,
                     const std::array<TestStatistic, 2>& statistics)
    : graph(graph),
      options(options),
      statistic(options.statistic.value_or(statistics[0])),
      variables(variables_of(graph, options, statistic)),
      poi(parameter_of_interest(graph, options.poi)) {
  require(std::ranges::count(statistics, statistic) > 0, test, " takes the statistic ",
          name_of(statistics[0]), " or ", name_of(statistics[1]), ", not ", name_of(statistic));
  require(options.toys >= 0, "the number of toys cannot be ", options.toys);
  require(options.toys > 0 || !options.save_data, "there is no data to save without toys");
  require(options.kind != ToyKind::asimov, "a test needs toys that fluctuate, not Asimov's");
}

void TestModel::check_tested(std::string_view what, double value) const {
  require(std::isfinite(value) && options.null <= value && value <= upper_limit(), what, " ", value,
          " of '", name(), "' must lie between the null value ", options.null,
          " and the parameter's upper limit ", upper_limit());
}

ProfileLikelihood& TestModel::real() {
  if (real_) return *real_;
  if (options.start) {
    const auto [start, covariance] = taken_from(*options.start, variables);
    try {
      return real_.emplace(graph, variables, poi, options, "the data", start, covariance);
    } catch (const ComputeError&) {
      // The declared values may still lead to a minimum.
    }
  }
  return real_.emplace(graph, variables, poi, options, "the data", variables.start);
}

void TestModel::make_asimov(double value) {
  asimov_.reset();
  asimov_truth_ = real().at(value).point;
  Vector truth = graph.parameters().values();
  for (Index v = 0; v < variables.size(); ++v) truth[variables.positions[v]] = asimov_truth_[v];
  asimov_graph_ = std::make_unique<Graph>(graph.split());
  const graph::AsimovBuilder builder(graph, *asimov_graph_, truth);
  asimov_.emplace(*asimov_graph_, variables, poi, options,
                  text("the Asimov data of ", name(), " = ", value), asimov_truth_,
                  real().fits().guess());
}

double TestModel::asimov_statistic_or_nan(double truth, double tested) try {
  if (!asimov_ || asimov_truth_[poi] != truth) make_asimov(truth);
  return asimov_->statistic(statistic, tested);
} catch (const ComputeError&) {
  return not_a_number;
}

double TestModel::scale() {
  const Matrix& guess = real().fits().guess();
  if (guess.size > 0) return std::sqrt(guess(poi, poi));
  const double declared = std::abs(variables.start[poi] - options.null);
  return declared > 0 ? declared : 1;
}

// A derivative that is exactly 0 a little away from the minimum belongs to a variable without
// effect.
const std::vector<Index>& TestModel::idle() {
  if (idle_) return *idle_;
  const Matrix& guess = real().fits().guess();
  const Box& box = variables.box;
  Vector point = real().has(options.null) ? real().at(options.null).point : real().best().point;
  for (Index v = 0; v < variables.size(); ++v) {
    const double size = guess.size > 0 ? std::sqrt(guess(v, v)) : std::abs(point[v]) + 1;
    const double step = 1e-3 * std::min(size, box.upper[v] - box.lower[v]);
    point[v] += point[v] + step <= box.upper[v] ? step : -step;
  }
  Probe probe;
  for (const double value :
       {options.null, options.null + std::min(scale(), upper_limit() - options.null)}) {
    point[poi] = value;
    probe.add(0, point);
  }
  probe.run(real().fits().objective());
  const Point without = probe[0], with = probe[1];
  idle_.emplace();
  for (Index v = 0; v < variables.size() && without.valid() && with.valid(); ++v) {
    if (v != poi && without.gradient[v] == 0 && with.gradient[v] != 0) idle_->push_back(v);
  }
  return *idle_;
}

// Returns how many events a single bin would expect, under the hypothesis with fewer events, if its
// Asimov likelihood were as far from a parabola as the model's. In a bin with n events that expects
// n r, the objective has risen by 2 n (r - 1 - ln r), and its slope times the step is
// 2 n (r - 1)^2 / r.
double TestModel::effective_events(double tested) {
  Probe probe;
  Vector point = asimov_truth_;
  probe.add(0, point);
  point[poi] = tested;
  probe.add(0, point);
  probe.run(asimov_->fits().objective());
  const double rise = probe[1].value - probe[0].value;
  const double shape = probe[1].gradient[poi] * (tested - asimov_truth_[poi]) / rise;
  // The tested hypothesis has fewer events exactly if its value is the lower one.
  const bool has_fewer = tested < asimov_truth_[poi];
  if (!(rise > 1e-4) || !(has_fewer ? shape > 2.001 : shape < 1.999)) return infinity;
  const auto deviance = [](double r) { return r - 1 - std::log(r); };
  double low = -40, high = 40;
  for (int round = 0; round < 50; ++round) {
    const double middle = (low + high) / 2 + 1e-6, r = std::exp(middle);
    ((r - 1) * (r - 1) / (r * deviance(r)) > shape ? low : high) = middle;
  }
  const double ratio = std::exp(low);
  return std::min(1.0, ratio) * rise / (2 * deviance(ratio));
}

// Returns the nuisance parameters that a limit holds in the best fit or under the null hypothesis.
// A limit at or near 0 is left out, because that is the natural end of a yield or a factor.
std::vector<std::string> TestModel::held_by_limits() {
  const Minimum& best = real().best();
  const Minimum& null = real().has(options.null) ? real().at(options.null) : best;
  std::vector<std::string> names;
  for (Index v = 0; v < variables.size(); ++v) {
    const auto holds = [&](const Minimum& fit) {
      return fit.at_limit[v] && std::abs(fit.point[v]) > 1e-6;
    };
    if (v != poi && (holds(best) || holds(null)) && std::ranges::count(idle(), v) == 0)
      names.push_back(variables.names[v]);
  }
  return names;
}

void TestModel::describe(TestResult& result, double tested, std::string_view if_idle) {
  result.poi = name();
  result.statistic = statistic;
  result.null = options.null;
  result.best = real().best().point[poi];
  result.toys = options.toys;
  std::vector<std::string> warnings =
      options.toys > 0 ? toy_warnings(graph) : asymptotic_warnings(graph);
  Evaluator& evaluator = real().fits().evaluator();
  evaluator.set_points(real().best().point);
  std::ranges::move(point_warnings(evaluator, graph::term_values(graph)),
                    std::back_inserter(warnings));
  std::vector<std::string> names;
  for (const Index v : idle()) names.push_back(variables.names[v]);
  if (!names.empty()) {
    warnings.push_back(text(listed(names), names.size() > 1 ? " have" : " has", " no effect if ",
                            name(), " = ", options.null, ", so ", if_idle));
  }
  const bool is_on_limit = result.best == upper_limit() || result.best == variables.box.lower[poi];
  if (options.toys == 0 && is_on_limit && result.best != options.null) {
    warnings.push_back(text("the best value of '", name(), "' lies on its limit ", result.best,
                            ", where the asymptotic formulas do not hold; widen the limits"));
  }
  if (const std::vector<std::string> held = held_by_limits(); !held.empty()) {
    warnings.push_back("a limit holds " + listed(held) +
                       " in a fit of the data, which can feign a signal and is not allowed for in "
                       "the asymptotic formulas; widen the limits");
  }
  constexpr double few = 5;
  if (options.toys == 0 && asimov_ && !std::isnan(tested) && has_counts(graph)) {
    if (const double events = effective_events(tested); events < few) {
      warnings.push_back(text("the background under the signal amounts to ",
                              events < 0.1 ? "less than " : "only about ",
                              std::max(0.1, std::round(10 * events) / 10),
                              " events, so the asymptotic formulas may be inaccurate; use toys"));
    }
  }
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  if (options.inspect && options.toys == 0) options.inspect(real().fits().evaluator());
}

ClsPoint asymptotic_cls(TestModel& model, double value) {
  ClsPoint point{value, model.real().statistic(model.statistic, value),
                 model.asimov().statistic(model.statistic, value)};
  apply_asymptotic_formulas(point, model.is_bounded());
  return point;
}

}  // namespace knode::detail::inference
