// What is fused, stored and computed again.

#include "support/support.hpp"

#include <knode/core/activity.hpp>
#include <knode/graph/graphviz.hpp>

namespace knode::test {
namespace {

// The sum over a million terms of sin(row * column * scale).
struct OuterProduct {
  Graph graph;
  HostArray rows = Random(1).array({1000, 1}), columns = Random(2).array({1000});
  Value terms = sin(graph.input("rows", rows) * graph.input("columns", columns) *
                    graph.parameter("scale", 0.5));
  Value total = sum_all(terms);

  OuterProduct() { graph.minimize(total); }
};

constexpr Index bytes_of_terms = 8000000;

}  // namespace

TEST_CASE("a sum over a broadcast does not store its terms", "[fusion]") {
  const OuterProduct model;
  const bool fuse = GENERATE(true, false);
  const Activity activity;
  Evaluator evaluator(model.graph, {.gradient = true, .fuse = fuse});
  CHECK(evaluator.gradient().faults.empty());
  CHECK((activity.bytes(Event::Kind::allocation) < bytes_of_terms / 8) == fuse);
  CHECK(evaluator.usage()[model.terms.node()].fused_into == (fuse ? model.total.node() : -1));
}

TEST_CASE("a value that was fused away is computed when it is read", "[fusion]") {
  const OuterProduct model;
  Evaluator evaluator(model.graph);
  const double before = evaluator.objective().objective[0];
  for (const double scale : {0.25, 0.5}) {
    evaluator.set("scale", scale);
    check_close(evaluator.read(model.terms), tabulate({1000, 1000}, [&](Index i) {
                  return std::sin(model.rows[i / 1000] * model.columns[i % 1000] * scale);
                }));
  }
  CHECK(evaluator.objective().objective[0] == before);
}

TEST_CASE("a node that nothing needs takes no memory", "[fusion]") {
  Graph graph;
  const Value x = graph.input("x", Random(1).array({1000}));
  transpose(reshape(x, {1000, 1}) * x);
  graph.minimize(sum_all(x * graph.parameter("a", 2)));
  const Activity activity;
  CHECK(Evaluator(graph).objective().faults.empty());
  CHECK(activity.bytes(Event::Kind::allocation) < bytes_of_terms / 8);
}

TEST_CASE("what depends only on data is computed once, and again when the data changes",
          "[fusion]") {
  Graph graph;
  const Index size = 100000;
  const Value x = graph.input("x", Random(1).array({size}));
  const Value shape = exp(sin(x)) * log(x + 1), terms = log(graph.parameter("a", 1) + shape);
  graph.minimize(sum_all(terms));
  Evaluator evaluator(graph, {.gradient = true});
  for (const double a : {1, 2, 3}) {
    evaluator.set("a", a);
    evaluator.gradient();
  }
  CHECK(evaluator.usage()[shape.node()].forward_runs == 1);
  CHECK(evaluator.usage()[terms.node()].forward_runs == 3);
  evaluator.set(x, tabulate({size}, [](Index) { return 2.0; }));
  CHECK_THAT(evaluator.gradient().gradient[0],
             WithinRel(size / (3 + std::exp(std::sin(2)) * std::log(3)), 1e-12));
}

TEST_CASE("the picture and the report show what is fused", "[fusion]") {
  const Folder folder;
  const std::string job = folder.write("job.yaml", R"(
inputs: {x: [1, 2, 3], n: [2, 5, 5]}
parameters: {a: 2}
nodes:
  mu: {op: formula, formula: a * x}
  stat: {op: poisson, in: [mu, n]}
minimize: stat
)");
  CHECK_THAT(run_or_fail("knode graph " + job).out,
             ContainsSubstring("label=\"fused\"; style=dashed; n3; n5; }"));
  CHECK_THAT(run_or_fail("knode run --report " + job).out, ContainsSubstring("fused into stat"));
}

}  // namespace knode::test
