// The interpolations and the Poisson constraint, as nodes of a template fit that is built by hand.

#include "support/support.hpp"

#include <knode/inference/hypothesis_test.hpp>
#include <knode/inference/impacts.hpp>

namespace knode::test {
namespace {

// Many counts with a factor each, whose constraints rest on so few events that toys often have
// none.
void add_weak_constraints(Graph& graph, Index count) {
  Random random(5);
  const Value mu = graph.parameter("mu", {1, 0, 10});
  const Value factors =
      graph.parameter("factors", {count}, std::vector<ParameterSettings>(count, {1, 1e-10, 10}));
  const HostArray nominal = random.array({count}, 0.5, 3);
  const Value bins = sum_axis(reshape(factors * graph.constant(nominal), {-1, 4}), 1) + mu;
  graph.minimize(poisson(bins, graph.constant(tabulate(bins.shape(), [](Index) { return 8; }))));
  graph.minimize(poisson_constraint(factors, graph.constant(random.array({count}, 0.5, 3))));
}

}  // namespace

TEST_CASE("the interpolations meet their variations, with two continuous derivatives",
          "[templates]") {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    const double low = random.uniform(0.01, 3), high = random.uniform(0.01, 25), h = 1e-4;
    Graph graph;
    const Value alpha = graph.constant({-2.5, -1, 0, 1, 2.5});
    check_close(evaluate(normsys(alpha, low, high)),
                {std::pow(low, 2.5), low, 1, high, std::pow(high, 2.5)}, 1e-12);
    check_close(evaluate(histosys(alpha, low, high, 2)),
                {2.5 * (low - 2), low - 2, 0, high - 2, 2.5 * (high - 2)}, 1e-12);
    // Just inside, each differs from the outer curve only in the third order.
    const Value near = graph.constant({h - 1, 1 - h});
    check_close(evaluate(normsys(near, low, high)), {std::pow(low, 1 - h), std::pow(high, 1 - h)},
                2e-10);
    check_close(evaluate(histosys(near, low, high, 2)), {(1 - h) * (low - 2), (1 - h) * (high - 2)},
                2e-10);
  }
  Graph graph;
  CHECK(evaluate(normsys(graph.constant(-0.5), 0.01, 23.9))[0] < 0);
  CHECK_THROWS_WITH(evaluate(normsys(graph.constant(0.5), 0, 2)),
                    ContainsSubstring("not positive"));
}

TEST_CASE(
    "a Poisson constraint gives its parameter an error, a pull and no claim to be of interest",
    "[templates]") {
  // The on/off problem: 30 events beside 18 in a control region that is twice as large.
  Graph graph;
  const Value signal = graph.parameter("signal", {5, 0}),
              factor = graph.parameter("factor", {1, 1e-10});
  graph.minimize(poisson(signal + 8 * factor, graph.constant(30.0)));
  graph.minimize(poisson_constraint(factor, graph.constant(16.0), graph.constant(18.0)));
  const FitResult result = fit(graph);
  check_close(result.values, {21, 18 / 16.0}, 1e-3);
  check_close(result.errors, {std::sqrt(30 + 18 / 4.0), std::sqrt(18) / 16}, 1e-3);
  // By the formula of Li and Ma.
  const double q0 = 2 * (30 * std::log(3 * 30 / 48.0) + 18 * std::log(1.5 * 18 / 48));
  CHECK_THAT(significance(graph).observed, WithinRel(std::sqrt(q0), 1e-6));

  graph.parameters().set("signal", 0);
  graph.parameters().fix("signal");
  graph.parameter("other", {.value = 0, .sigma = 1});
  const Impact impact = impacts(graph, {.poi = "other"}).ranking[0];
  CHECK_THAT(impact.pull, WithinAbs((48 / 24.0 - 18 / 16.0) * 4, 1e-2));
}

TEST_CASE("an empty bin may expect less than nothing if that is allowed", "[templates]") {
  Graph graph;
  const Value x = graph.parameter("x", {.value = 0, .sigma = 1}), counts = graph.constant(0.0);
  graph.minimize(
      poisson(0.25 + x, counts, PoissonForm::full, NegativeExpectation::allowed_if_empty));
  const FitResult result = fit(graph);
  CHECK_THAT(result.minimum, WithinAbs(-0.5, 1e-5));
  REQUIRE(result.warnings.size() == 1);
  CHECK_THAT(result.warnings[0], ContainsSubstring("the expectation is negative in bin 0"));
  CHECK_THROWS_WITH(evaluate(poisson(x - 1, graph.constant(1.0), PoissonForm::full,
                                     NegativeExpectation::allowed_if_empty)),
                    ContainsSubstring("is negative"));

  // An empty toy whose centre is c minimises 2 nu + 10 nu^2 + (x - c)^2 where nu is negative.
  const ToyResult study = toys(graph, {{}, 3, 40, ToyKind::natural, true, true});
  int negative = 0;
  for (Index toy = 0; toy < 40; ++toy) {
    const double free = study.data.centers[toy] - 0.75;
    if (study.data.arrays.at("poisson")[toy] > 0 || free >= 0) continue;
    ++negative;
    CHECK_THAT(0.25 + study.values[toy], WithinAbs(free / 11, 1e-3));
  }
  CHECK(negative > 10);
}

TEST_CASE(
    "toys without errors reach the minima of toys with errors, also beside the walls of Poisson "
    "terms",
    "[templates]") {
  Graph graph;
  add_weak_constraints(graph, 96);
  ToyOptions options;
  options.count = is_sanitized ? 10 : 150;
  const ToyResult confirmed = toys(graph, options);
  options.errors = false;
  const ToyResult trusted = toys(graph, options);
  CHECK(trusted.failed() == 0);
  Index compared = 0;
  for (Index toy = 0; toy < options.count; ++toy) {
    if (!confirmed.converged[toy]) continue;
    ++compared;
    CHECK_THAT(trusted.minimum[toy], WithinAbs(confirmed.minimum[toy], 1e-3));
  }
  CHECK(compared > options.count / 2);
}

TEST_CASE("a large fit without errors converges while a variable is pinned", "[templates]") {
  Graph graph;
  add_weak_constraints(graph, 300);
  Evaluator evaluator(graph, options_for_fitting(graph));
  GraphObjective objective(evaluator);
  Problem problem{std::vector(301, 1.0), std::vector(301, 1e-10), std::vector(301, 10.0)};
  problem.lower[0] = problem.upper[0] = 1;
  const Minimum minimum = minimize(objective, {problem}, {.covariance = false})[0];
  CHECK(minimum.converged());
  graph.parameters().fix("mu");
  CHECK_THAT(minimum.value, WithinAbs(fit(graph).minimum, 1e-4));
}

}  // namespace knode::test
