#include "support/support.hpp"

#include <knode/graph/graphviz.hpp>

namespace knode::test {

TEST_CASE("constraints with sigma (1, 2), correlation 0.5 and offset (1, 2) give 4/3", "[graph]") {
  Graph graph;
  graph.parameter("a", {.value = 10, .sigma = 1});
  graph.parameter("b", {.value = 20, .sigma = 2});
  graph.parameters().correlate({"a", "b"}, {{2, 2}, {1, 0.5, 0.5, 1}});
  graph.parameters().set("a", 11);
  graph.parameters().set("b", 22);
  CHECK_THAT(Evaluator(graph).objective().objective[0], WithinRel(4.0 / 3, 1e-14));
  check_gradient(graph);
}

TEST_CASE("an array of parameters has named elements, some of them fixed", "[graph]") {
  Graph graph;
  const Value w = graph.parameter(
      "w", {3},
      {{.value = 1}, {.value = 2, .fixed = true}, {.value = 3, .sigma = 0.5, .center = 2}});
  graph.minimize(matrix_product({w, w}));
  Evaluator evaluator(graph, {.batch = 2, .gradient = true});
  CHECK(evaluator.variables() == std::vector<Index>{0, 2});
  evaluator.set("w[0]", 5, 1);
  CHECK(evaluator.gradient().objective == std::vector{14.0 + 4, 38.0 + 4});
  CHECK(evaluator.gradient().gradient == std::vector{2.0, 6.0 + 8, 10.0, 6.0 + 8});
}

TEST_CASE("impossible parameters and correlations are refused", "[graph]") {
  Graph graph;
  CHECK_THROWS_WITH(graph.parameter("p", {.value = 2, .max = 1}),
                    ContainsSubstring("'p': the value 2 is outside"));
  CHECK_THROWS_WITH(graph.parameter("p", {.min = 1, .max = -1}), ContainsSubstring("below max"));
  CHECK_THROWS_WITH(graph.parameter("p", {.sigma = 0}),
                    ContainsSubstring("sigma must be positive"));
  CHECK_THROWS_WITH(graph.parameter("p", not_a_number), ContainsSubstring("finite"));
  graph.parameter("p", {2}, {{.sigma = 1}, {.sigma = 1}});
  graph.parameter("free", 0);
  Parameters& parameters = graph.parameters();
  CHECK_THROWS_WITH(parameters.correlate({"p"}, {{2, 2}, {1, 1, 1, 1}}),
                    ContainsSubstring("definite at the row of 'p[1]'"));
  CHECK_THROWS_WITH(parameters.correlate({"p"}, {{2, 2}, {1, 0.1, 0.2, 1}}),
                    ContainsSubstring("not symmetric"));
  CHECK_THROWS_WITH(parameters.correlate({"p"}, {{2, 2}, {2, 0, 0, 2}}),
                    ContainsSubstring("diagonal"));
  CHECK_THROWS_WITH(parameters.correlate({"p"}, {1, 1}), ContainsSubstring("[2, 2], not [2]"));
  CHECK_THROWS_WITH(parameters.correlate({"p", "free"}, 1),
                    ContainsSubstring("'free' needs a sigma"));
  CHECK_THROWS_WITH(parameters.correlate({"p", "p[0]"}, 1), ContainsSubstring("correlated twice"));
  CHECK_THROWS_WITH(parameters.set("fre", 1), ContainsSubstring("did you mean 'free'"));
}

TEST_CASE("Graphviz output has shapes, and keeps names as text", "[graph]") {
  Graph graph;
  exp(graph.input(R"(a"]; b\N&lt;)", Random(1).array({2, 3}))).named("y");
  std::ostringstream stream;
  write_graphviz(stream, graph);
  CHECK_THAT(stream.str(), ContainsSubstring(R"(label="a\"]; b\\N&amp;lt;\ninput [2, 3]")"));
  CHECK_THAT(stream.str(),
             ContainsSubstring(R"(label="y\nexp [2, 3]")") && ContainsSubstring("n0 -> n1;"));
}

}  // namespace knode::test
