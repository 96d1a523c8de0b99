// The C++ examples of the manual, word for word: python/test_manual_commands.py sees to that.

#include "support/on_device.hpp"
#include "support/support.hpp"

#include <knode/core/pinned_array.hpp>
#include <knode/expression/functions.hpp>
#include <knode/inference/asimov.hpp>
#include <knode/inference/derived.hpp>
#include <knode/inference/hypothesis_test.hpp>
#include <knode/inference/interval.hpp>
#include <knode/inference/toys.hpp>
#include <knode/io/workspace.hpp>
#include <knode/statistics/observe.hpp>

#include <iostream>

namespace knode::test {
namespace {

// -2 ln L of waiting times that are exponential, with these means.
Value exponential(const Value& means, const Value& times) {
  const auto [mean, t] = Expression::inputs<2>();
  const Expression term = check(2 * (log(mean) + t / mean), t >= 0, "time {0} is negative");
  return elementwise_sum("exponential", {means, times}, term);
}

Value observed_exponential(const Value& means, const Value& times) {
  const auto draw = [shape = times.shape()](const std::vector<Value>& model, ToyRandom& random) {
    const auto [mean, u] = Expression::inputs<2>();
    return elementwise("draw_times", {model[0], random.uniform(shape)}, -mean * log(u));
  };
  return observe_custom(exponential(means, times), {means}, times, draw);
}

}  // namespace

TEST_CASE("the manual's fit of a line, and its evaluator", "[manual]") {
  using namespace knode;
  Graph graph;
  graph.input("x", {0, 1, 2, 3});
  graph.parameter("offset", 0);
  graph.parameter("slope", {.value = 1, .min = 0});
  const Value line = formula(graph, "offset + slope * x").named("line");
  graph.minimize(chi2(line, graph.input("y", {1, 3, 4, 8}), 0.25));

  const FitResult result = fit(graph, {.minos = {"slope"}});
  std::cout << result;  // check result.converged
  check_close(result.values, {0.7, 2.2}, 1e-4);

  Evaluator evaluator(graph, {.batch = 2, .gradient = true});
  evaluator.set("slope", 2.2, /*entry=*/1);
  const Evaluation& both = evaluator.gradient();  // .objective, .gradient and .faults
  const HostArray lines = evaluator.read(line);   // of shape [2, 4]
  check_close(lines, {{2, 4}, {0, 1, 2, 3, 0, 2.2, 4.4, 6.6}});
  check_close(both.objective, {136, 15.04});
}

TEST_CASE("the manual's limit from a workspace", "[manual]") {
  const io::Workspace background("inputs/workspace.json");
  const HistFactoryModel model =
      background.patched(io::Patch::read("inputs/patchset.json:signal_400_100")).model();
  Graph graph;
  graph.minimize(histfactory(graph, model).statistic);
  const LimitResult found = limit(graph, {{.poi = model.poi()}});
  check_close(found.observed, 0.956, 1e-3);
}

TEST_CASE("the manual's model without strings", "[manual]") {
  Graph graph;
  graph.input("x", {-1, 1, 7});
  const Value mean = graph.parameter("mean", 1), width = graph.parameter("width", 2);
  const Value t = (graph["x"] - mean) / width;
  const Value peak = where(t < 1, exp(-t * t / 2), exp(0.5 - t));
  const Value area = sum_all(peak);
  CHECK_THAT(evaluate(area)[0], WithinRel(std::exp(-0.5) + 1 + std::exp(-2.5), 1e-14));
}

TEST_CASE("the manual's derived quantity of a blind parameter", "[manual]") {
  Graph graph;
  const Value passed = graph.parameter("passed", 50);
  const Value failed =
      graph.parameter("failed", {.value = 50, .blind = Blinding{"open sesame", 30}});
  graph.minimize(poisson(concatenate({passed, failed}), graph.input("counts", {64, 36})));

  FitResult result = fit(graph);  // result.value("failed") is shifted
  const DerivedQuantity total = derive("total", passed + failed, result);  // and so is total.value
  result.derived.push_back(total);  // to print and save it with the fit
  CHECK(std::abs(result.value("failed") - 36) > 3);
  check_close(total.value, 64 + result.value("failed"), 1e-3);
  check_close(total.error, 10.0, 1e-3);
}

TEST_CASE("the manual's input of integers", "[manual]") {
  const OnDevice<std::int32_t> array({4}, {3, 9, 1, 7});
  const auto counts = array.ref();
  Graph graph;
  const Value hits = external_numbers(graph, "hits", counts);
  const Value busiest = top_k(hits, 2).indices;  // searches the integers where they are
  const Value total = sum_all(hits);             // converts them to doubles first
  check_close(evaluate(busiest), HostArray{1, 3}, 0);
  check_close(evaluate(total), 20.0, 0);
}

TEST_CASE("the manual's model that shows the passes", "[manual]") {
  Graph graph;
  const Value x = graph.input("x", {0, -1}), a = graph.parameter("a", 8);
  const Value w = graph.parameter("w", 2);
  const Value density = a / (w * w) + exp(-x * x) * log(2 + x);
  graph.minimize(sum_all(log(density)), -2);

  Evaluator evaluator(graph, {.gradient = true});
  const Evaluation& result = evaluator.gradient();
  const double first = 2 + std::log(2.0), second = 2, slope = -2 * (1 / first + 1 / second);
  check_close(result.objective, {-2 * std::log(first * second)});
  check_close(result.gradient, {slope / 4, -2 * slope});
}

TEST_CASE("the manual's toys and interval", "[manual]") {
  const io::Job job("inputs/counting.yaml", builtin_ops());
  const Graph& graph = job.graph();
  if (is_sanitized) SKIP("it takes minutes under the sanitizers");
  const ToyResult result = toys(graph, {.seed = 1, .count = 1000});
  const IntervalResult belt =
      interval(graph, {{"signal", linspace(0, 12, 61).values()}}, {{.count = 2000}});
  const auto bounds = belt.bounds(0.9);
  CHECK(result.values.shape() == Shape{1000, 2});
  REQUIRE(bounds);
  // By Wilks's theorem, 2 (mu - 6 + 6 ln(6 / mu)) = 2.71 at mu = 11, of which 3 are background.
  CHECK_THAT(bounds->upper, WithinAbs(8, 0.5));
}

TEST_CASE("the manual's limit and expected significance", "[manual]") {
  io::Job job("inputs/counting.yaml", builtin_ops());
  Graph& graph = job.graph();
  graph.parameters().fix("background");
  if (is_sanitized) SKIP("it takes minutes under the sanitizers");
  const LimitResult found = limit(graph, {{.poi = "signal", .toys = 2000}, 0.9});
  const std::unique_ptr<Graph> expected = asimov(graph, {{"signal", 10}});
  const double sigmas = significance(*expected).observed;
  // Over a background of 3, the exact limit for 6 events is 7.60, and 13 events are 4.26 sigma.
  CHECK_THAT(found.observed, WithinAbs(7.6, 0.4));
  CHECK_THAT(sigmas, WithinAbs(4.257, 0.001));
}

TEST_CASE("the manual's statistic of waiting times, and its toys", "[manual]") {
  Graph graph;
  const Value mean = graph.parameter("mean", {.value = 3, .min = 0.01});
  graph.minimize(observed_exponential(mean, graph.constant(linspace(0, 4, 25))));
  // The fit is the mean of the times.
  check_close(fit(graph).values, {2}, 1e-3);
  const ToyResult::Spread spread = toys(graph, {.seed = 1, .count = 1000}).spread(0);
  CHECK_THAT(spread.mean, WithinAbs(3, 0.08));
  CHECK_THAT(spread.width, WithinAbs(3.0 / 5, 0.06));
}

TEST_CASE("the manual's unbinned likelihood", "[manual]") {
  Graph graph;
  const Value mean = graph.parameter("mean", 91),
              n = graph.parameter("n", {.value = 9000, .min = 0});
  const Model model{.observables = {{"mass", {60, 120}}},
                    .species = {{n, {{"gauss", "mass", {{"mean", mean}, {"sigma", 2}}}}}}};
  const UnbinnedLikelihood likelihood(graph, model,
                                      {.columns = generate(graph, model, 9000, 1).columns});
  graph.minimize(likelihood.nll());
  check_close(fit(graph).values, {91, 9000}, 1e-3);
}

TEST_CASE("the manual's general density", "[manual]") {
  Graph graph;
  const Value lifetime = graph.parameter("lifetime", {.value = 1.5, .min = 0.1});
  const Factor decay{"decay", "t", {{"lifetime", lifetime}, {"sigma", symbol(graph, "error")}}};
  const Model model{.observables = {{"t", {-2, 10}}, {"error", {0, 1}}},
                    .species = {{1000.0, {decay}}},
                    .conditional = {"error"}};
  const Value errors = graph.constant(linspace(0.1, 0.5, 1000));
  const GeneratedEvents events = generate_given(graph, model, {{"error", errors}}, 1000, 1);
  graph.minimize(unbinned_nll(graph, model, {.columns = events.columns}));
  CHECK_THAT(fit(graph).values[0], WithinAbs(1.5, 0.2));
}

TEST_CASE("the manual's searches", "[manual]") {
  const ExecutionSpace& space = default_space();
  const OnDevice<double> line({300}, linspace(0, 299, 300).values()), best({100}), near({1, 16});
  const OnDevice<double> corner({1, 3}, {0, 1, 2});
  const OnDevice<Index> places({100}), found({1, 16}), within({100});
  const ConstArrayRef energies = line.ref(), points(line.ref().data, {100, 3}),
                      queries = corner.ref();
  const ArrayRef values = best.ref(), distances = near.ref();
  const auto indices = places.ref(), neighbours = found.ref(), counts = within.ref();

  knode::top_k(space, energies, 100, {values, indices});

  const knode::KdTree tree(space, points, {.box = {500, 500, 500}});
  knode::knn(space, tree, queries, 16, neighbours, distances);
  knode::radius_count(space, tree, {}, counts, {.radius = 2.5});  // {} for the points themselves

  check_close(best.values(), linspace(299, 200, 100), 0);
  check_close(near.values(), linspace(0, 15 * std::sqrt(27.0), 16));
  CHECK(within.values() == std::vector<Index>(100, 1));
}

TEST_CASE("the manual's event in pinned memory", "[manual]") {
  const ExecutionSpace& space = default_space();
  const io::Job job("inputs/tracking.yaml", builtin_ops());
  const Field& field = job.field("field");
  const HostArray layers = evaluate(job.graph()["detector"]);
  const OnDevice<double> table(layers.shape(), layers.values());
  const auto n = static_cast<Index>(evaluate(job.graph()["gun.offsets"])[1]), most_tracks = n + 5;
  const HostArray simulated = evaluate(job.graph()["simulation.hits"]);
  const OnDevice<double> position({n, 3}), momentum({n, 3}), charge({n}), covariance({n, 5, 5}),
      fitted({n});
  const Tracks<ArrayRef> tracks{position.ref(), momentum.ref(), charge.ref(), covariance.ref()};
  const ArrayRef detector = table.ref(), status = fitted.ref();
  const auto fill = [&](double* hits) { std::copy_n(simulated.data(), n * 10 * 2, hits); };

  PinnedArray hits({most_tracks, 10, 2}), vertex({1, 3}), vertex_status({1});
  ScratchPool pool;
  fill(hits.data());  // for each event, of n tracks
  fit_tracks({space, pool}, field, detector, {hits.rows(n)}, {},
             {.tracks = tracks, .status = status});
  fit_vertices({space, pool}, field, tracks, {}, {},
               {.position = vertex.ref(), .status = vertex_status.ref()});
  fence(space);

  CHECK(*vertex_status.data() == 0);
  const HostArray truth = evaluate(job.graph()["gun.vertex"]);
  for (int a = 0; a < 3; ++a) CHECK_THAT(vertex.data()[a], WithinAbs(truth[a], 0.2));
}

TEST_CASE("the example of a node of one's own fits, and its kernel call is right", "[manual]") {
  const std::string printed = run_or_fail("own-node examples/own_node/job.yaml").out;
  CHECK(printed.starts_with("Shares: 0.1 0.2 0.3 0.4\nConverged"));
  for (const int k : {0, 1}) {
    double value = 0, error = 0;
    std::istringstream(printed.substr(printed.find(text("a[", k, "]")) + 4)) >> value >> error;
    CHECK_THAT(value, WithinAbs(std::log(std::expm1(k + 1)), 1e-3));
    CHECK_THAT(error, WithinRel(-0.1 / std::expm1(-k - 1), 1e-2));
  }
}

TEST_CASE("the example of a node with kernels finds the orbit", "[manual]") {
  const auto outcome = run_or_fail("own-node examples/own_node/orbit.yaml");
  CHECK_THAT(outcome.err, !ContainsSubstring("has the derivative"));
  const std::string& printed = outcome.out;
  for (const auto& [name, truth] : {std::pair<std::string, double>{"\ne ", 0.6}, {"\nphase ", 0.2}})
    CHECK_THAT(std::stod(printed.substr(printed.find(name) + name.size())), WithinAbs(truth, 1e-3));
}

}  // namespace knode::test
