#include "support/support.hpp"

namespace knode::test {

TEST_CASE("a covariance is frozen until it is refreshed", "[nodes]") {
  Graph graph;
  graph.input("x", {1, 2});
  graph.parameter("rate", 3);
  graph.parameter("a", {.value = 1, .fixed = true, .sigma = 0.1});
  graph.parameter("b", {.fixed = true, .sigma = 2});
  graph.parameter("unused", {.fixed = true, .sigma = 1});
  graph.parameters().correlate({"a", "unused", "b"}, {{3, 3}, {1, 0.3, 0.5, 0.3, 1, 0, 0.5, 0, 1}});
  const Value mu = formula(graph, "rate * a^3 * x + b");
  const Value matrix = covariance(jacobian(mu, {"a", "b"}));
  const auto expected = [](double rate) {
    return tabulate({2, 2}, [&](Index at) {
      const double u = at / 2 == 0 ? 0.3 * rate : 0.6 * rate,
                   v = at % 2 == 0 ? 0.3 * rate : 0.6 * rate;
      return u * v + 0.5 * 2 * (u + v) + 4;
    });
  };
  Evaluator evaluator(graph);
  check_close(evaluator.read(matrix), expected(3), 1e-12);
  evaluator.set("rate", 5);
  check_close(evaluator.read(matrix), expected(3), 1e-12);
  CHECK(evaluator.refresh());
  check_close(evaluator.read(matrix), expected(5), 1e-12);

  graph.minimize(chi2_with_covariance(mu, graph["x"], matrix, 1.0));
  graph.parameters().fix("b", false);
  CHECK_THROWS_WITH(fit(graph), ContainsSubstring("'b' is in this covariance and also free"));
  CHECK_THROWS_WITH(jacobian(mu, {"rate"}), ContainsSubstring("'rate' has no sigma"));
  CHECK_THROWS_WITH(evaluate(jacobian(formula(graph, "sqrt(b)"), {"b"})),
                    ContainsSubstring("when 'b' is moved"));
}

TEST_CASE("for a linear model, the covariance form is the pull form's profile", "[nodes]") {
  const Index n = GENERATE(7, 90);
  const auto fit_with = [&](bool pulls) {
    Random random(41);
    Graph graph;
    const Value shapes = graph.constant(random.array({n, 4})),
                data = graph.constant(random.array({n}, 9, 12));
    const Value variance = graph.constant(random.array({n}));
    const Value nuisance =
        graph.parameter("z", {4}, std::vector(4, ParameterSettings{.fixed = !pulls, .sigma = 0.7}));
    graph.parameters().correlate({"z[1]", "z[3]"}, {{2, 2}, {1, -0.6, -0.6, 1}});
    const Value mu = sum({graph.parameter("level", 8), matrix_product({shapes, nuisance})});
    graph.minimize(pulls
                       ? chi2(mu, data, variance)
                       : chi2_with_covariance(mu, data, covariance(jacobian(mu, {"z"})), variance));
    const FitResult result = fit(graph, {.minimizer = {.tolerance = 1e-12}});
    return HostArray{result.minimum, result.value("level"), result.error("level")};
  };
  check_close(fit_with(false), fit_with(true), 1e-6);
}

TEST_CASE("a covariance that moves is solved at any order", "[nodes]") {
  const Index n = GENERATE(1, 31, 32, 33, 64, 101, 300);
  Random random(43);
  const HostArray u = random.array({n, 3}, -1, 1), z = random.array({n}, -1, 1);
  const HostArray matrix = tabulate({n, n}, [&](Index at) {
    const Index i = at / n, j = at % n;
    double element = i == j ? 1 : 0;
    for (Index k = 0; k < 3; ++k) element += u[i * 3 + k] * u[j * 3 + k];
    return element;
  });
  // With the data V z, the solution is z.
  HostArray data = HostArray::zeros({n});
  for (Index at = 0; at < n * n; ++at) data[at / n] += matrix[at] * z[at % n];
  double form = 0;
  for (Index i = 0; i < n; ++i) form += z[i] * data[i];

  Graph graph;
  const Value mu = graph.parameter("mu", {n}, std::vector(n, ParameterSettings{}));
  const Value scale = graph.parameter("scale", 2);
  graph.minimize(chi2_with_covariance(mu, graph.constant(data), scale * graph.constant(matrix)));
  Evaluator evaluator(graph, {.gradient = true});
  const Evaluation& result = evaluator.gradient();
  check_close(result.objective[0], form / 2, 1e-10);
  check_close(HostArray({n + 1}, result.gradient),
              tabulate({n + 1}, [&](Index i) { return i < n ? -z[i] : -form / 4; }), 1e-9);
}

TEST_CASE("a variance that follows the fit adds to a covariance's diagonal", "[nodes]") {
  Graph graph;
  const Value mu = graph.parameter("mu", {2}, {{.value = 2}, {.value = 4}}),
              n = graph.constant({0, 6});
  const Value matrix = graph.constant({{2, 2}, {3, 99, 1, 2}});
  // r = (2, -2) and V = [[3 + u, 1], [1, 2 + v]].
  const auto form = [](double u, double v) { return 4 * (7 + u + v) / ((3 + u) * (2 + v) - 1); };
  check_close(evaluate(chi2_with_covariance(mu, n, matrix, Variance::pearson)), form(2, 4));
  check_close(evaluate(chi2_with_covariance(mu, n, matrix, Variance::neyman)), form(0, 6));
  check_close(evaluate(chi2_with_covariance(mu, n, matrix, Variance::cnp)), form(1, 4.5));
  check_close(evaluate(chi2_with_covariance(mu, n, matrix, 0.5)), form(0.5, 0.5));
}

TEST_CASE("the log-determinant of a matrix and of a diagonal", "[nodes]") {
  Graph graph;
  check_close(evaluate(log_determinant(graph.constant({{2, 2}, {4, 2, 2, 3}}))), std::log(8));
  check_close(evaluate(log_determinant(graph.constant({1e300, 1e300, 0.5}))),
              600 * std::log(10) - std::log(2));
  CHECK_THROWS_WITH(evaluate(log_determinant(graph.constant({{2, 2}, {1, 2, 2, 1}}))),
                    ContainsSubstring("pivot 2"));
}

}  // namespace knode::test
