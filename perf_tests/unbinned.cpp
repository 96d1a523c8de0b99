// The five-species likelihood of inputs/five_species.yaml, with 19 free parameters. The size is the
// number of events. A call of the NLL is host to host, and changes every parameter.

#include "workload.hpp"

#include <knode/graph/balanced_split.hpp>
#include <knode/inference/fit.hpp>
#include <knode/nodes.hpp>

#include <iostream>
#include <memory>
#include <numbers>

namespace knode::perf {
namespace {

struct Free {
  const char* name;
  double truth, start, min, max;
};

// The yields are those of 20,000 events.
constexpr Index species = 5, yield_sum = 20000;
constexpr Free free_parameters[] = {{"n_sig", 2500, 2000, 0, 40000},
                                    {"n_peak", 1500, 2000, 0, 40000},
                                    {"n_bb", 3500, 3000, 0, 40000},
                                    {"n_comb", 2500, 3000, 0, 40000},
                                    {"n_qq", 10000, 9000, 0, 40000},
                                    {"sig_mes_mean", 5.2795, 5.28, 5.27, 5.288},
                                    {"sig_mes_sigma", 0.0027, 0.003, 0.001, 0.008},
                                    {"sig_de_mean", 0, 0.005, -0.04, 0.04},
                                    {"sig_de_sigma", 0.022, 0.025, 0.005, 0.06},
                                    {"sig_f_mean", -0.6, -0.5, -2, 2},
                                    {"sig_f_sigma", 0.65, 0.7, 0.2, 2},
                                    {"peak_de_mean", -0.11, -0.1, -0.19, -0.05},
                                    {"peak_de_sigma", 0.04, 0.035, 0.01, 0.1},
                                    {"bb_argus_c", -70, -60, -200, -1},
                                    {"bb_de_a1", -3, -2, -4.9, 4.9},
                                    {"qq_argus_c", -22, -18, -100, -1},
                                    {"qq_de_a1", -1.2, -0.5, -4.9, 4.9},
                                    {"qq_f_mean", 0.6, 0.5, -2, 2},
                                    {"qq_f_sigma", 0.75, 0.8, 0.2, 2}};

using Columns = std::map<std::string, HostArray>;

// `which` picks the true values or those at the start.
Model five_species(Graph& graph, Index events, double Free::*which) {
  std::vector<Value> p;
  for (const Free& free : free_parameters) {
    const double scale = std::ssize(p) < species ? static_cast<double>(events) / yield_sum : 1;
    p.push_back(
        graph.parameter(free.name, {scale * free.*which, scale * free.min, scale * free.max}));
  }
  const auto gauss = [](const char* of, Operands mean, Operands sigma) {
    return Factor{"gauss", of, {{"mean", std::move(mean)}, {"sigma", std::move(sigma)}}};
  };
  const auto argus = [](Operands slope) {
    return Factor{"argus", "mes", {{"endpoint", 5.29}, {"slope", std::move(slope)}}};
  };
  const auto poly = [](const char* of, Operands coefficients) {
    return Factor{"polynomial", of, {{"coefficients", std::move(coefficients)}}};
  };
  return {{{"mes", {5.25, 5.29}}, {"de", {-0.2, 0.2}}, {"f", {-4, 4}}},
          {{p[0], {gauss("mes", p[5], p[6]), gauss("de", p[7], p[8]), gauss("f", p[9], p[10])}},
           {p[1], {gauss("mes", 5.277, 0.0045), gauss("de", p[11], p[12]), gauss("f", -0.4, 0.8)}},
           {p[2], {argus(p[13]), poly("de", p[14]), poly("f", {-0.4, 0.05})}},
           {p[3], {argus(-8), poly("de", {2, 8}), poly("f", 0.2)}},
           {p[4], {argus(p[15]), poly("de", p[16]), gauss("f", p[17], p[18])}}}};
}

std::unique_ptr<Graph> likelihood_of(const Columns& columns, double Free::*which,
                                     const Split& split = {}) {
  auto graph = std::make_unique<Graph>(split);
  for (const auto& [name, column] : columns) graph->input(name, column);
  graph->minimize(unbinned_nll(*graph, five_species(*graph, columns.at("f").size(), which)));
  return graph;
}

double naive_objective(const Columns& columns, const std::vector<double>& p) {
  using Function = std::function<double(double)>;
  constexpr double pi = std::numbers::pi, endpoint = 5.29;
  const auto gauss = [](double low, double high, double mean, double sigma) -> Function {
    const double unit = sigma * std::sqrt(2);
    const double area =
        unit * std::sqrt(pi) / 2 * (std::erf((high - mean) / unit) - std::erf((low - mean) / unit));
    return [=](double x) { return std::exp(-std::pow((x - mean) / unit, 2)) / area; };
  };
  const auto argus = [](double c) -> Function {
    const double v = 1 - std::pow(5.25 / endpoint, 2);
    const double area = endpoint * endpoint / 2 *
                        (std::exp(c * v) * std::sqrt(v) / c +
                         std::sqrt(pi) / 2 * std::erf(std::sqrt(-c * v)) / std::pow(-c, 1.5));
    return [=](double x) {
      const double u = 1 - std::pow(x / endpoint, 2);
      return x * std::sqrt(u) * std::exp(c * u) / area;
    };
  };
  const auto poly = [](double half, double a1, double a2) -> Function {
    return
        [=](double x) { return (1 + x * (a1 + x * a2)) / (2 * half * (1 + a2 * half * half / 3)); };
  };
  const Function factors[species][3] = {
      {gauss(5.25, 5.29, p[5], p[6]), gauss(-0.2, 0.2, p[7], p[8]), gauss(-4, 4, p[9], p[10])},
      {gauss(5.25, 5.29, 5.277, 0.0045), gauss(-0.2, 0.2, p[11], p[12]), gauss(-4, 4, -0.4, 0.8)},
      {argus(p[13]), poly(0.2, p[14], 0), poly(4, -0.4, 0.05)},
      {argus(-8), poly(0.2, 2, 8), poly(4, 0.2, 0)},
      {argus(p[15]), poly(0.2, p[16], 0), gauss(-4, 4, p[17], p[18])}};
  const HostArray &mes = columns.at("mes"), &de = columns.at("de"), &f = columns.at("f");
  long double nll = p[0] + p[1] + p[2] + p[3] + p[4];
  for (Index i = 0; i < f.size(); ++i) {
    double density = 0;
    for (Index j = 0; j < species; ++j) {
      density += p[j] * factors[j][0](mes[i]) * factors[j][1](de[i]) * factors[j][2](f[i]);
    }
    nll -= std::log(density);
  }
  return static_cast<double>(2 * nll);
}

// The peers' events too are spread evenly over the ranges.
Columns uniform_events(Index events) {
  return {{"mes", uniform({events}, 5.25, 5.2899)},
          {"de", uniform({events}, -0.2, 0.2)},
          {"f", uniform({events}, -4, 4)}};
}

// With fewer events, since it takes the naive loop 39 times.
void verify_likelihood(Index events, const Split& split) {
  const Columns columns = uniform_events(std::min<Index>(events, 20'000));
  const auto graph = likelihood_of(columns, &Free::truth, split);
  Evaluator evaluator(*graph, {.gradient = true});
  const std::vector<double> point = evaluator.point();
  verify(evaluator.objective().objective[0], naive_objective(columns, point));
  for (std::size_t k = 0; k < point.size(); ++k) {
    std::vector<double> above = point, below = point;
    const double step =
        1e-4 * std::abs(above[k] - (*graph).parameters()[static_cast<Index>(k)].min);
    above[k] += step;
    below[k] -= step;
    verify(evaluator.gradient().gradient[k],
           (naive_objective(columns, above) - naive_objective(columns, below)) / (2 * step), 1e-4);
  }
}

// Without a split, the balancer finds one.
Call likelihood(Index events, bool gradient, const std::optional<Split>& given) {
  struct State {
    std::unique_ptr<Graph> graph;
    std::optional<Evaluator> evaluator;
    int turn = 0;  ///< two points alternate, since a repeated one would cost nothing
  };
  const auto state = std::make_shared<State>();
  const Columns columns = uniform_events(events);
  const auto build = [&](const Split& split) -> const Graph& {
    return *(state->graph = likelihood_of(columns, &Free::truth, split));
  };
  const Split split = given ? *given : balanced_split(build);
  if (!given) std::cerr << "The split for " << events << " events is " << split << '\n';
  verify_likelihood(events, split);
  Evaluator& evaluator =
      state->evaluator.emplace(build(split), EvaluatorOptions{.gradient = gradient});
  std::array points{evaluator.point(), evaluator.point()};
  for (double& value : points[1]) value += 1e-5;
  return [=] {
    state->evaluator->set_points(points[state->turn ^= 1]);
    const Evaluation& result =
        gradient ? state->evaluator->gradient() : state->evaluator->objective();
    if (!result.faults.empty()) throw ComputeError(result.faults[0].message);
  };
}

// From events on the host to the values and their covariance, allocations and upload included.
Call whole_fit(Index events) {
  Graph truth;
  const GeneratedEvents generated =
      generate(truth, five_species(truth, events, &Free::truth), events, 1);
  Evaluator generator(truth);
  Columns columns;
  for (const auto& [name, column] : generated.columns) columns[name] = generator.read(column);

  const std::shared_ptr graph = likelihood_of(columns, &Free::start);
  const FitResult result = fit(*graph);
  verify(result.minimum, naive_objective(columns, result.values));
  for (const Parameter& p : truth.parameters()) {
    if (std::abs(result.value(p.name) - p.value) < 5 * result.error(p.name)) continue;
    throw ComputeError(detail::text("the fit misses the true '", p.name, "':\n", result));
  }
  return [graph] { fit(*graph); };
}

}  // namespace

Workloads likelihoods() {
  return {{"nll_value", [](Index events) { return likelihood(events, false, Split()); }},
          {"nll_gradient", [](Index events) { return likelihood(events, true, Split()); }},
          {"nll_gradient_hybrid",
           [](Index events) { return likelihood(events, true, Split::parse("99+1")); }},
          {"nll_gradient_balanced",
           [](Index events) { return likelihood(events, true, std::nullopt); }},
          {"nll_fit", whole_fit}};
}

}  // namespace knode::perf
