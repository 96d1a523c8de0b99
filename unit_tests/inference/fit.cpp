#include "support/support.hpp"

#include <knode/inference/fit.hpp>

namespace knode::test {
namespace {

FitResult fit_formula(const std::string& objective, const ParameterSettings& x,
                      const FitOptions& options = {}) {
  Graph graph;
  graph.parameter("x", x);
  graph.minimize(formula(graph, objective));
  return fit(graph, options);
}

}  // namespace

TEST_CASE("(x - 1.2)^2 in [-1, 1] ends at its limit, and says so", "[inference]") {
  const FitResult result = fit_formula("(x - 1.2)^2", {.min = -1, .max = 1}, {.minos = {"x"}});
  CHECK(result.converged);
  CHECK(result.values == std::vector{1.0});
  CHECK(result.at_limit == std::vector{true});
  CHECK_THAT(text(result), ContainsSubstring("at its limit: the parabolic error is unreliable"));
  const ProfileErrors& errors = result.minos.at("x");
  CHECK(errors.upper.outcome == Crossing::Outcome::at_limit);
  CHECK(errors.upper.offset == 0);
  CHECK_THAT(errors.lower.offset, WithinAbs(0.2 - std::sqrt(1.04), 1e-5));
  CHECK(fit_formula("(x - 0.5)^2", {.min = -1, .max = 1}).at_limit == std::vector{false});
}

TEST_CASE("a straight line has the least-squares values and covariance", "[inference]") {
  Graph graph;
  graph.input("x", {0, 1, 2, 3});
  graph.parameter("a", 0);
  graph.parameter("held", {.value = 1, .fixed = true});
  graph.parameter("b", 0);
  graph.minimize(chi2(formula(graph, "held * a + b * x"), graph.constant({1, 3, 4, 8}), 0.25));
  Evaluator evaluator(graph, {.batch = GENERATE(1, 3, 4), .gradient = true});
  const FitResult result = fit(evaluator, {.minos = {"b"}});
  CHECK(result.names == std::vector<std::string>{"a", "b"});
  check_close(result.values, {0.7, 2.2}, 1e-6);
  check_close(result.covariance, {{2, 2}, {0.175, -0.075, -0.075, 0.05}}, 1e-8);
  CHECK_THAT(result.minimum, WithinRel(7.2, 1e-9));
  CHECK_THAT(result.minos.at("b").upper.offset, WithinRel(std::sqrt(0.05), 1e-5));
  CHECK(evaluator.read(graph["b"])[0] == result.value("b"));
  CHECK_THROWS_WITH(fit(graph, {.minos = {"held"}}), ContainsSubstring("'held' is fixed"));
}

TEST_CASE("correlated constraints alone give back their covariance", "[inference]") {
  Graph graph;
  graph.parameter("a", {.value = 5, .sigma = 1, .center = 1});
  graph.parameter("b", {.value = 5, .sigma = 2, .center = -1});
  graph.parameters().correlate({"a", "b"}, {{2, 2}, {1, 0.5, 0.5, 1}});
  const FitResult result = fit(graph);
  check_close(result.values, {1, -1}, 1e-6);
  check_close(result.covariance, {{2, 2}, {1, 1, 1, 4}}, 1e-8);
}

TEST_CASE("a count of 0 puts the yield on its limit, where the objective is linear",
          "[inference]") {
  Graph graph;
  graph.minimize(poisson(graph.parameter("yield", {.value = 5, .min = 0}), graph.constant(0)));
  const FitResult result = fit(graph, {.minos = {"yield"}});
  CHECK(result.converged);
  CHECK(result.value("yield") == 0);
  CHECK_THAT(result.minos.at("yield").upper.offset, WithinAbs(0.5, 1e-5));
}

TEST_CASE("a profile that finds a lower point restarts the fit", "[inference]") {
  const FitResult result =
      fit_formula("min((x - 1)^2, (x + 3)^2 / 8 - 1.5)", {.value = 1}, {.minos = {"x"}});
  CHECK(result.converged);
  CHECK_THAT(result.value("x"), WithinAbs(-3, 1e-2));
}

TEST_CASE("a limit just behind a maximum does not hold the fit", "[inference]") {
  const double start = GENERATE(0.5, 1.5708);
  const FitResult result = fit_formula("((sin(x)^2 - 0.8) / 0.02)^2", {start, 0, 1.5708});
  CHECK(result.converged);
  CHECK_THAT(result.value("x"), WithinAbs(std::asin(std::sqrt(0.8)), 1e-4));
}

TEST_CASE("a limit at which the slope is infinite is reached", "[inference]") {
  const double limit = GENERATE(0, 3);
  Graph graph;
  graph.parameter("s", {.value = limit + 2, .min = limit});
  graph.parameter("b", 7);
  graph.minimize(
      formula(graph, text("(b - 3 + sqrt(s - ", limit, "))^2 + (sqrt(s - ", limit, ") + 1)^2")));
  const FitResult result = fit(graph);
  CHECK(result.converged);
  check_close(result.values, {limit, 3}, 1e-3);
  CHECK(result.at_limit == std::vector{true, false});
}

TEST_CASE("a yield of 0 leaves its shape undetermined, and the rest measured", "[inference]") {
  Graph graph;
  graph.input("x", {-1, 0, 1});
  graph.parameter("s", {.value = 2, .min = 0});
  graph.parameter("mean", {0.1, -0.2, 0.2});
  graph.parameter("b", 5);
  graph.minimize(
      poisson(formula(graph, "b + s * exp(-(x - mean)^2)"), graph.constant({12, 3, 12})));
  const FitResult result = fit(graph, {.minos = {"s", "mean"}});
  CHECK(result.failure.empty());
  CHECK(result.value("s") == 0);
  CHECK(std::isnan(result.error("mean")));
  CHECK_THAT(result.error("b"), WithinRel(std::sqrt(3.0), 1e-3));
  CHECK(result.minos.at("mean").upper.outcome == Crossing::Outcome::at_limit);
  CHECK_THAT(text(result), ContainsSubstring("undetermined"));
}

TEST_CASE("a peak is found from yields that are wrong by orders of magnitude", "[inference]") {
  Random random(3);
  const HostArray x = linspace(0.1, 9.9, 50);
  const HostArray counts = tabulate({50}, [&](Index i) {
    return 80 * std::exp(-2 * std::pow(x[i] - 5, 2)) + 100 * std::exp(-0.2 * x[i]);
  });
  for (int trial = 0; trial < 20; ++trial) {
    Graph graph;
    graph.input("x", x);
    graph.parameter("s", {std::pow(10, random.uniform(0, 4)), 0});
    graph.parameter("m", {random.uniform(4.5, 5.5), 0, 10});
    graph.parameter("b", {std::pow(10, random.uniform(0, 4)), 0});
    graph.parameter("k", random.uniform(0, 1));
    graph.minimize(poisson(formula(graph, "s * exp(-2 * (x - m)^2) + b * exp(-k * x)"),
                           graph.constant(counts)));
    const FitResult result = fit(graph);
    INFO("trial " << trial << '\n' << result);
    CHECK(result.converged);
    // A peak at the foot of the slope is a true, if local, minimum.
    CHECK(result.value("s") > 0);
  }
}

TEST_CASE("a profile lets go of a parameter that rests on a saddle", "[inference]") {
  // t = 0 is stationary for every x, but for x > 0.2 the minimum is at t^2 = 3 (x - 0.2), where
  // the profile is x^2 - 0.9 (x - 0.2)^2.
  Graph graph;
  graph.parameter("x", 0);
  graph.parameter("t", {.min = 0});
  graph.minimize(formula(graph, "x^2 - 0.6 * (x - 0.2) * t^2 + 0.1 * t^4"));
  const FitResult result = fit(graph, {.minos = {"x"}});
  CHECK_THAT(result.minos.at("x").lower.offset, WithinAbs(-1, 1e-3));
  CHECK_THAT(result.minos.at("x").upper.offset, WithinAbs(std::sqrt(13.6) - 1.8, 1e-3));
}

TEST_CASE("a flat, curved valley is not mistaken for a minimum", "[inference]") {
  Random random(1);
  for (const char* model : {"a * b * exp(-k * x)", "a * exp(b - k * x)", "a * exp(-k * x / b)"}) {
    for (int trial = 0; trial < 8; ++trial) {
      Graph graph;
      graph.input("x", linspace(0, 9, 10));
      graph.parameter("a", random.uniform(20, 150));
      graph.parameter("b", random.uniform(0.5, 2));
      graph.parameter("k", 0.1);
      const HostArray counts = tabulate(
          {10}, [&](Index i) { return std::round(random.uniform(90, 110) * std::exp(-0.2 * i)); });
      graph.minimize(poisson(formula(graph, model), graph.constant(counts)));
      INFO(model << ", trial " << trial);
      CHECK_THAT(fit(graph).failure, ContainsSubstring("does not determine"));
    }
  }
}

TEST_CASE("a strong correlation is no degeneracy", "[inference]") {
  Graph graph;
  graph.input("x", {999, 1000, 1001});
  graph.parameter("a", 0);
  graph.parameter("b", 0);
  graph.minimize(chi2(formula(graph, "a + b * x"), graph.constant({1, 3, 4}), 1.0));
  const FitResult result = fit(graph, {.minos = {"b"}});
  CHECK(result.failure.empty());
  CHECK_THAT(result.value("b"), WithinAbs(1.5, 1e-3));
  CHECK_THAT(result.error("b"), WithinRel(std::sqrt(0.5), 1e-4));
  CHECK_THAT(result.minos.at("b").upper.offset, WithinRel(std::sqrt(0.5), 1e-3));
}

TEST_CASE("a fit refuses a batch of different data sets", "[inference]") {
  Graph graph;
  const Value mu = graph.parameter("mu", 1), n = graph.input("n", 2);
  graph.minimize(poisson(mu, n));
  Evaluator evaluator(graph, {.batch = 2, .gradient = true, .varying = {{mu, n}}});
  CHECK_THROWS_WITH(fit(evaluator), ContainsSubstring("an input varies"));
}

TEST_CASE("failures are told as such", "[inference]") {
  CHECK_THROWS_WITH(fit_formula("log(x)", {.value = -1}),
                    ContainsSubstring("not finite, at the start of the fit"));
  CHECK_THROWS_WITH(fit_formula("x", {.fixed = true}), "there is no free parameter to fit");

  CHECK_FALSE(fit_formula("x^3", {.value = 1}).converged);
  CHECK(fit_formula("x^4", {.value = 1}).converged);

  const FitResult flat = fit_formula("3 + 0 * x", {});
  CHECK_FALSE(flat.converged);
  CHECK_THAT(flat.failure, ContainsSubstring("does not determine 'x'"));
  CHECK_THAT(text(flat), ContainsSubstring("NOT CONVERGED"));

  const FitResult shallow = fit_formula("-exp(-x^2) / 2", {.value = 0.1}, {.minos = {"x"}});
  CHECK(shallow.converged);
  CHECK(std::isnan(shallow.minos.at("x").upper.offset));
  CHECK_THAT(shallow.failure, ContainsSubstring("profile of 'x'"));
}

}  // namespace knode::test
