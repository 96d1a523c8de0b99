#include "support/support.hpp"

#include <knode/core/activity.hpp>

namespace knode::test {
namespace {

using Kind = Event::Kind;

// More than 50 nodes, among them every kind and both sizes of the matrix kernels.
Value build_model(Graph& graph, Index n) {
  Random random(1);
  const Value a = graph.parameter("a", 0.7), b = graph.parameter("b", 1.2);
  const Value edges = graph.input("edges", linspace(0.5, 1.5, n + 1));
  const Value counts = histogram(graph.constant(random.array({50 * n})), edges);
  const Value identity =
      graph.constant(tabulate({n, n}, [&](Index i) { return i % (n + 1) == 0; }));
  const Value response = renormalize(graph.constant(random.array({n, n})), b);
  const Value covariance = sum({matrix_product({response, transpose(response)}), identity});
  Value x = bin_centers(edges);
  for (int layer = 0; layer < 5; ++layer) {
    const Value line = formula(graph, "1 + sin(a * x)^2", {{"x", x}});
    const Value mixed = weighted_sum({exp(line), self_power(line, b)}, {a, b}, 0.5);
    const Value turned = concatenate({slice(mixed, {.start = 3}), slice(mixed, {.stop = 3})});
    x = normalize(matrix_product({response, product({turned, x})}));
  }
  const Value mu =
      weighted_sum({matrix_product({cholesky(covariance), x})}, {50.0 * static_cast<double>(n)});
  graph.minimize(poisson(mu, counts));
  graph.minimize(chi2(mu, counts, Variance::cnp));
  graph.minimize(chi2_with_covariance(mu, counts, covariance));
  graph.minimize(sum_all(mu));
  return mu;
}

}  // namespace

TEST_CASE("a graph of 50 nodes has one upload, one download and no allocation", "[graph]") {
  const Index n = GENERATE(12, 140), batch = GENERATE(1, 3);
  Graph graph;
  build_model(graph, n);
  Evaluator evaluator(graph, {.batch = batch, .gradient = true});
  for (int round = 0; round < 4; ++round) {
    evaluator.set("a", 0.8 + 0.1 * round);
    evaluator.set("b", 1.1 + 0.1 * round);
    const Activity activity(true);
    REQUIRE((round == 2 ? evaluator.objective() : evaluator.gradient()).faults.empty());

    CHECK(activity.count(Kind::allocation) == 0);
    CHECK(activity.count(Kind::upload) == 1);
    CHECK(activity.count(Kind::download) == 1);
    CHECK(activity.events().front().kind == Kind::upload);
    CHECK(activity.events().back().kind == Kind::download);
    CHECK(activity.count(Kind::launch) >= 50);
    // Two parameters go up; a status, four terms and two derivatives come down.
    CHECK(activity.bytes(Kind::upload) == 16 * batch);
    CHECK(activity.bytes(Kind::download) <= 8 * (1 + 7 * batch));
    for (const Event& event : activity.events()) CHECK(event.label.starts_with("knode::"));
  }
  const auto has_run = [](const NodeUsage& usage) { return usage.forward_runs > 0; };
  CHECK(std::ranges::count_if(evaluator.usage(), has_run) >= 50);
}

TEST_CASE("inputs go up once, when the Evaluator is made", "[graph]") {
  Graph graph;
  const Value y = exp(graph.input("x", Random(1).array({1000})));
  const Activity activity;
  Evaluator evaluator(graph);
  CHECK(activity.count(Kind::allocation) > 0);
  CHECK(activity.bytes(Kind::upload) == 8000 + 16);  // and the empty status
  evaluator.read(y);
  CHECK(activity.bytes(Kind::upload) == 8000 + 16);
  CHECK(activity.bytes(Kind::download) == 8000 + 16);
}

TEST_CASE("replayed evaluations have the bits of direct ones", "[graph]") {
  Graph graph;
  build_model(graph, 12);
  Evaluator replayed(graph, {.gradient = true});
  for (int round = 0; round < 8; ++round) {
    const std::vector point{0.6 + 0.1 * round, round < 4 ? 1.0 : 0.3 * round};
    Evaluator direct(graph, {.gradient = true});
    replayed.set_points(point);
    direct.set_points(point);
    CHECK(replayed.gradient().objective == direct.gradient().objective);
    CHECK(replayed.gradient().gradient == direct.gradient().gradient);
  }
  // Of the eight, the first and the first of each of the two later plans are direct.
  CHECK(replayed.replays() == (detail::graph::Replay::is_available() ? 5 : 0));
}

TEST_CASE("library products are replayed too", "[graph]") {
  Graph graph;
  const Value m = graph.constant(Random(1).array({200, 200}));
  graph.minimize(sum_all(matrix_product({product({m, graph.parameter("a", 1)}), m})));
  Evaluator evaluator(graph, {.gradient = true});
  const double unit = evaluator.gradient().objective[0];
  for (const double a : {2, 3, 4, 5}) {
    evaluator.set("a", a);
    CHECK_THAT(evaluator.gradient().objective[0], WithinRel(a * unit, 1e-12));
    CHECK_THAT(evaluator.gradient().gradient[0], WithinRel(unit, 1e-12));
  }
  CHECK(evaluator.replays() == (detail::graph::Replay::is_available() ? 4 : 0));
}

TEST_CASE("the gradient of that whole graph matches finite differences", "[graph]") {
  Graph graph;
  build_model(graph, GENERATE(12, 140));
  check_gradient(graph);
}

}  // namespace knode::test
