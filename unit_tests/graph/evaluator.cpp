#include "support/support.hpp"

#include <knode/core/activity.hpp>

namespace knode::test {

TEST_CASE("only the dependents of a changed parameter run", "[graph]") {
  Graph graph;
  const Value x = graph.input("x", {1, 2, 3});
  const Value a = graph.parameter("a", 1), b = graph.parameter("b", 2);
  const Value constant = exp(x), left = product({constant, a}), right = product({constant, b});
  const Value both = sum({left, right}), aside = exp(left);
  Evaluator evaluator(graph, {.fuse = false});
  const auto runs = [&] {
    std::vector<Index> counts;
    for (const Value& v : {constant, left, right, both, aside})
      counts.push_back(evaluator.usage()[v.node()].forward_runs);
    return counts;
  };
  using Runs = std::vector<Index>;

  CHECK(runs() == Runs{0, 0, 0, 0, 0});
  evaluator.read(both);
  CHECK(runs() == Runs{1, 1, 1, 1, 0});
  evaluator.set("b", 5);
  {
    const Activity activity;
    CHECK_THAT(evaluator.read(both)[1], WithinRel(6 * std::exp(2.0), 1e-14));
    CHECK(activity.count(Event::Kind::launch) == 2);
  }
  CHECK(runs() == Runs{1, 1, 2, 2, 0});

  evaluator.set("b", 5);
  evaluator.read(both);
  CHECK(runs() == Runs{1, 1, 2, 2, 0});

  // What was not asked for stays out of date until it is.
  evaluator.set("a", 0);
  CHECK(evaluator.read(aside)[0] == 1);
  CHECK(runs() == Runs{1, 2, 2, 2, 1});
  CHECK_THAT(evaluator.read(both)[1], WithinRel(5 * std::exp(2.0), 1e-14));
  CHECK(runs() == Runs{1, 2, 2, 3, 1});

  evaluator.set(x, {0, 0, 0});
  check_close(evaluator.read(both), {5, 5, 5});
  CHECK(runs() == Runs{2, 3, 3, 4, 1});
}

TEST_CASE("the same gradient read twice is the same, not double", "[graph]") {
  Graph graph;
  graph.parameter("p", 3);
  const Value square = formula(graph, "p^2");
  graph.minimize(square);
  Evaluator evaluator(graph, {.gradient = true});
  CHECK(evaluator.gradient().gradient == std::vector{6.0});
  CHECK(evaluator.gradient().gradient == std::vector{6.0});
  CHECK(evaluator.usage()[square.node()].backward_runs == 1);
  evaluator.set("p", 4);
  CHECK(evaluator.objective().objective == std::vector{16.0});
  CHECK(evaluator.gradient().gradient == std::vector{8.0});
  CHECK(evaluator.usage()[square.node()].backward_runs == 2);
}

TEST_CASE("a node that stops the gradient counts as a constant, fused or not", "[graph]") {
  Graph graph;
  const Value p = graph.parameter("p", 3), square = p * p;
  Node copy = graph.vertex((square * p).node()).node;
  copy.stops_gradient = true;
  graph.minimize(graph.add(std::move(copy)) * p + square);
  Evaluator evaluator(graph, {.gradient = true, .fuse = GENERATE(false, true)});
  CHECK(evaluator.gradient().objective == std::vector{81.0 + 9});
  CHECK(evaluator.gradient().gradient == std::vector{27.0 + 6});
}

TEST_CASE("terms may be weighted, repeated, nested, constant or bare parameters", "[graph]") {
  Graph graph;
  const Value p = graph.parameter("p", 3);
  graph.parameter("unused", 1);
  const Value square = product({p, p});
  graph.minimize(square, 2);
  graph.minimize(reshape(square, {1}));
  graph.minimize(product({square, p, p}));
  graph.minimize(p, -1);
  graph.minimize(graph.constant(100));
  Evaluator evaluator(graph, {.batch = 2, .gradient = true});
  evaluator.set("p", 1, 1);
  CHECK(evaluator.gradient().objective == std::vector{27.0 + 81 - 3 + 100, 3.0 + 1 - 1 + 100});
  CHECK(evaluator.gradient().gradient == std::vector{18.0 + 108 - 1, 0.0, 6.0 + 4 - 1, 0.0});
}

TEST_CASE("what does not vary is stored once, and the batch can shrink and grow", "[graph]") {
  Graph graph;
  const Value data = graph.input("data", {1, 2});
  const Value scale = graph.parameter("scale", 1), offset = graph.parameter("offset", 10);
  const Value shared = sum({offset, offset}), y = weighted_sum({data}, {scale}, shared);
  Evaluator evaluator(graph, {.batch = 3, .varying = {{scale, data}}});
  evaluator.set(data, {5, 6}, 2);
  evaluator.set_points(std::vector{1.0, 2.0, 3.0});
  check_close(evaluator.read(y), {{3, 2}, {21, 22, 22, 24, 35, 38}});
  CHECK(evaluator.device_array(shared).batch == 1);
  const Index runs = evaluator.usage()[shared.node()].forward_runs;
  evaluator.resize(1);
  check_close(evaluator.read(y), {21, 22});
  evaluator.resize(3);
  check_close(evaluator.read(y), {{3, 2}, {21, 22, 22, 24, 35, 38}});
  CHECK(evaluator.usage()[shared.node()].forward_runs == runs);
  CHECK_THROWS_WITH(evaluator.set("offset", 1, 2),
                    ContainsSubstring("'offset' is shared by the batch"));
  CHECK_THROWS_AS(evaluator.resize(4), InputError);
}

TEST_CASE("a fault names node, entry and element, and spares the other entries", "[graph]") {
  Graph graph;
  graph.input("x", linspace(5000, 1, 5000));
  graph.parameter("cut", 0);
  const Value root = formula(graph, "sqrt(x - cut)").named("root");
  graph.minimize(sum_all(normalize(root)));
  Evaluator evaluator(graph, {.batch = 3, .gradient = true});
  for (int round = 0; round < 3; ++round) {
    evaluator.set_points(std::vector{-1.0 - round, 2000.5, 0.5});
    const Evaluation& result = evaluator.gradient();
    REQUIRE(result.faults.size() == 1);
    CHECK(result.faults[0].node == root.node());
    CHECK(result.faults[0].entry == 1);
    CHECK(result.faults[0].element == 3000);
    CHECK(result.faults[0].message ==
          "node 'root' (formula): element 3000 of the result is not finite");
    CHECK(std::isnan(result.objective[1]));
    CHECK_THAT(result.objective[0], WithinRel(1, 1e-12));
    CHECK_THAT(result.objective[2], WithinRel(1, 1e-12));
  }
  CHECK_THROWS_WITH(evaluator.read(root), ContainsSubstring("(batch entry 1)"));
  evaluator.set("cut", 0);
  CHECK(evaluator.gradient().faults.empty());
}

TEST_CASE("a fault is reported for as long as it lasts, also from behind another", "[graph]") {
  Graph graph;
  graph.parameter("a", -1);
  graph.parameter("b", {.value = -1, .fixed = true});
  graph.parameter("c", 0);
  graph.minimize(formula(graph, "log(a)").named("first"));
  graph.minimize(formula(graph, "log(b)").named("second"));
  graph.minimize(graph["c"]);
  Evaluator evaluator(graph, {.batch = 2});
  CHECK_THAT(evaluator.objective().faults.at(0).message, ContainsSubstring("'first'"));
  evaluator.set("c", 1);
  CHECK_THAT(evaluator.objective().faults.at(0).message, ContainsSubstring("'first'"));
  evaluator.set("a", 1);
  CHECK_THAT(evaluator.objective().faults.at(1).message, ContainsSubstring("'second'"));
  evaluator.set("b", 1);
  CHECK(evaluator.objective().objective == std::vector{1.0, 1.0});
}

TEST_CASE("an infinite derivative is a fault of the gradient alone", "[graph]") {
  Graph graph;
  graph.parameter("p", 0);
  graph.minimize(formula(graph, "sqrt(p)"));
  Evaluator evaluator(graph, {.gradient = true});
  CHECK_THAT(evaluator.gradient().faults.at(0).message, ContainsSubstring("with respect to 'p'"));
  CHECK(evaluator.objective().objective == std::vector{0.0});
}

TEST_CASE("misuse of a graph is refused", "[graph]") {
  Graph graph, other;
  const Value x = graph.input("x", {1, 2});
  CHECK_THROWS_WITH(graph.parameter("x", 1), "the name 'x' is used twice");
  CHECK_THROWS_WITH(sum({x, other.constant(1)}), ContainsSubstring("another graph"));
  CHECK_THROWS_WITH(exp(Value()), ContainsSubstring("empty"));
  CHECK_THROWS_WITH(graph.minimize(x), ContainsSubstring("'x' has the shape [2]"));
  Evaluator evaluator(graph);
  CHECK_THROWS_WITH(evaluator.gradient(), ContainsSubstring("EvaluatorOptions::gradient"));
  CHECK_THROWS_WITH(evaluator.set(x, {1, 2, 3}), ContainsSubstring("[2], not [3]"));
  CHECK_THROWS_WITH(evaluator.read(exp(x)), ContainsSubstring("has changed"));
  other.parameter("p", 1);
  Evaluator outdated(other);
  other.parameters().set("p", 2);
  CHECK_THROWS_WITH(outdated.objective(), ContainsSubstring("has changed"));

  graph.minimize(sum_all(histogram(product({x, graph.parameter("p", 1)}), x)));
  CHECK_THROWS_WITH(Evaluator(graph, {.gradient = true}),
                    ContainsSubstring("(histogram): it has no derivative"));
  CHECK_THROWS_WITH(Evaluator(graph, {.batch = Index{1} << 36}),
                    ContainsSubstring("TiB for a batch"));
}

}  // namespace knode::test
