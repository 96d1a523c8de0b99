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

TEST_CASE("failures are told as such", "[inference]") {
  CHECK_THROWS_WITH(fit_formula("log(x)", {.value = -1}),
                    ContainsSubstring("not finite, at the start of the fit"));
  CHECK_THROWS_WITH(fit_formula("x", {.fixed = true}), "there is no free parameter to fit");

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
