// Nodes as another project writes them, with public names alone.

#include "support/support.hpp"

#include <knode/core/kernels.hpp>
#include <knode/expression/functions.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/inference/toys.hpp>
#include <knode/statistics/observe.hpp>

namespace knode::test {
namespace outside {

Value softplus(const Value& input) {
  const Expression x = Expression::input(0);
  const Expression y = max(x, 0) + log1p(exp(-abs(x)));
  return elementwise("softplus", {input}, with_derivatives(y, {{x, -expm1(-y)}}));
}

// Cash's statistic of counts.
Value cash(const Value& expectation, const Value& counts) {
  const auto [mu, n] = Expression::inputs<2>();
  return elementwise_sum("cash", {expectation, counts},
                         check(2 * (mu - n * log(mu)), mu > 0, "bin {0} expects nothing"));
}

Value squares(const Value& a, const Value& b) {
  const auto [x, y] = Expression::inputs<2>();
  return elementwise_sum("squares", {a, b}, (x - y) * (x - y));
}

// The sum of (x[i + 1] - x[i])^2 / w[i].
void roughness_forward(const Context& context, const Frame& frame) {
  const KernelArray x(frame.in[0]), w(frame.in[1]);
  const KernelArray result(frame.out[0]);
  const Index batch = frame.out[0].batch;
  const FaultRecorder flat(context, batch, "step {0} is flat");
  const FaultRecorder negative(context, batch, "width {1} is not in {{w > 0}}");
  sum_elements(
      "outside::roughness", context, batch, frame.in[1].size(),
      KOKKOS_LAMBDA(Index b, Index i) {
        const double step = x(b, i + 1) - x(b, i);
        if (step == 0) flat.record(b, i);
        if (!(w(b, i) > 0)) negative.record(b, i);
        return step * step / w(b, i);
      },
      KOKKOS_LAMBDA(Index b, double sum) { result(b, 0) = sum; });
}

void roughness_backward(const Context& context, const Frame& frame) {
  const KernelArray x(frame.in[0]), w(frame.in[1]), seed(frame.out_adjoint[0]);
  const KernelArray adjoint(frame.in_adjoint[0]);
  const Index steps = frame.in[1].size();
  for_each_element(
      "outside::roughness::backward", context, frame.out[0].batch, steps + 1,
      KOKKOS_LAMBDA(Index b, Index i) {
        const double before = i > 0 ? (x(b, i) - x(b, i - 1)) / w(b, i - 1) : 0;
        const double after = i < steps ? (x(b, i + 1) - x(b, i)) / w(b, i) : 0;
        adjoint(b, i) += 2 * seed(b, 0) * (before - after);
      });
}

Value roughness(const Value& x, const Value& widths) {
  return x.graph().add({.op = "roughness",
                        .inputs = {x, widths},
                        .outputs = {Shape()},
                        .forward = roughness_forward,
                        .backward = roughness_backward,
                        .constant_inputs = {1}});
}

}  // namespace outside

namespace {

using namespace outside;

constexpr Index toy_count = 3000;

// Within 4 standard errors, for a normal distribution.
void check_spread(const ToyResult::Spread& spread, double mean, double width) {
  const double error = width / std::sqrt(spread.count);
  CHECK(spread.count == toy_count);
  CHECK_THAT(spread.mean, WithinAbs(mean, 4 * error));
  CHECK_THAT(spread.width, WithinAbs(width, 4 * error / std::sqrt(2)));
}

ToyResult toys_of(const Graph& graph, ToyKind kind = ToyKind::natural, Index batch = toy_count) {
  ToyOptions options{.seed = 7, .count = toy_count, .kind = kind};
  options.batch = batch;
  return toys(graph, options);
}

// Checks the objective of one parameter and its derivative, alone and in a batch.
void check_against(const Graph& graph,
                   const std::function<std::pair<double, double>(double)>& naive) {
  const std::vector<double> points{0.7, -1.3, 2.1, 0.4, 1.1};
  Evaluator alone(graph, {.gradient = true}), together(graph, {.batch = 5, .gradient = true});
  together.set_points(points);
  const Evaluation all = together.gradient();
  for (Index b = 0; b < 5; ++b) {
    alone.set_points(std::span(points).subspan(b, 1));
    const Evaluation& one = alone.gradient();
    const auto [value, slope] = naive(points[b]);
    check_close({one.objective[0], one.gradient[0]}, {value, slope}, 1e-11);
    CHECK(one.objective[0] == all.objective[b]);
    CHECK(one.gradient[0] == all.gradient[b]);
  }
}

}  // namespace

TEST_CASE("described outside nodes match a naive loop, with the same bits in any batch",
          "[nodes]") {
  const Index size = GENERATE(1, 300, 70001);
  Random random(1);
  const HostArray x = random.array({size}, -2, 2), n = random.array({size}, 0, 5);
  Graph graph;
  const Value mu = softplus(product({graph.parameter("a", 1), graph.constant(x)}));
  graph.minimize(cash(mu, graph.constant(n)));
  check_against(graph, [&](double a) {
    double value = 0, slope = 0;
    for (Index i = 0; i < size; ++i) {
      const double expected = std::log(1 + std::exp(a * x[i]));
      value += 2 * (expected - n[i] * std::log(expected));
      slope += 2 * (1 - n[i] / expected) * x[i] / (1 + std::exp(-a * x[i]));
    }
    return std::pair(value, slope);
  });
}

TEST_CASE("outside kernels match a naive loop, with the same bits in any batch", "[nodes]") {
  const Index steps = GENERATE(0, 1, 300, 2049, 70001);
  Random random(2);
  const HostArray x = random.array({steps + 1}), w = random.array({steps});
  Graph graph;
  graph.minimize(
      roughness(product({graph.parameter("a", 1), graph.constant(x)}), graph.constant(w)));
  double sum = 0;
  for (Index i = 0; i < steps; ++i) sum += std::pow(x[i + 1] - x[i], 2) / w[i];
  check_against(graph, [&](double a) { return std::pair(a * a * sum, 2 * a * sum); });
}

TEST_CASE("described outside nodes are fused with each other and with built-in ones", "[nodes]") {
  const bool fuse = GENERATE(true, false);
  Graph graph;
  const Value line = product({graph.parameter("a", 1), graph.constant(linspace(-2, 2, 500))});
  const Value mu = softplus(line), statistic = cash(mu, graph.constant(linspace(0, 3, 500)));
  graph.minimize(statistic);
  Evaluator evaluator(graph, {.gradient = true, .fuse = fuse});
  CHECK(evaluator.gradient().faults.empty());
  for (const Value& value : {line, mu})
    CHECK(evaluator.usage()[value.node()].fused_into == (fuse ? statistic.node() : -1));
  CHECK_THAT(evaluator.read(mu)[499], WithinRel(std::log(1 + std::exp(2.0)), 1e-14));
}

TEST_CASE("the fault of a described outside node names the node and the element", "[nodes]") {
  const bool fuse = GENERATE(true, false);
  Graph graph;
  const Value mu = sum({graph.parameter("a", 0), graph.constant(linspace(4999, 0, 5000))});
  const Value statistic = cash(mu, graph.constant(1.0)).named("stat");
  graph.minimize(statistic);
  Evaluator evaluator(graph, {.batch = 2, .fuse = fuse});
  evaluator.set_points(std::vector{1.0, -999.0});
  const Evaluation& result = evaluator.objective();
  CHECK(std::isfinite(result.objective[0]));
  REQUIRE(result.faults.size() == 1);
  const Fault& fault = result.faults[0];
  CHECK(std::tuple(fault.node, fault.entry, fault.element) ==
        std::tuple(statistic.node(), 1, 4000));
  CHECK_THAT(fault.message, ContainsSubstring("node 'stat' (cash): bin 4000 expects nothing"));
}

TEST_CASE("the faults of an outside kernel name the node and the first element", "[nodes]") {
  Graph graph;
  const Value x = product({graph.parameter("a", 1), graph.constant(linspace(0, 1, 5001))});
  const Value w = sum({graph.parameter("b", 1), graph.constant(linspace(4999, 0, 5000))});
  const Value statistic = roughness(x, w).named("rough");
  graph.minimize(statistic);
  Evaluator evaluator(graph, {.batch = 3});
  evaluator.set_points(std::vector<double>{1, -2999, 1, 1, 0, 1});
  const Evaluation& result = evaluator.objective();
  CHECK(std::isfinite(result.objective[1]));
  REQUIRE(result.faults.size() == 2);
  const Fault &first = result.faults[0], &second = result.faults[1];
  CHECK(std::tuple(first.node, first.entry, first.element) ==
        std::tuple(statistic.node(), 0, 2000));
  CHECK_THAT(first.message, ContainsSubstring("'rough' (roughness): width 2001 is not in {w > 0}"));
  CHECK(second.entry == 2);
  CHECK_THAT(second.message, ContainsSubstring("'rough' (roughness): step 0 is flat"));
}

TEST_CASE("an outside statistic of counts gets the toys that the built-in one gets", "[nodes]") {
  const auto run = [](bool is_outside) {
    Graph graph;
    const Value mu = graph.parameter("mu", {.value = 50, .min = 1});
    const Value n = graph.constant({1, 2, 3, 4});
    graph.minimize(is_outside ? observe_poisson(cash(mu, n), mu, n)
                              : poisson(product({mu, graph.constant({1, 1, 1, 1})}), n));
    return toys_of(graph);
  };
  const ToyResult result = run(true);
  CHECK(result.warnings.empty());
  check_spread(result.spread(0), 50, std::sqrt(50.0 / 4));
  check_close(result.values, run(false).values, 1e-3);
}

TEST_CASE("an outside statistic of weighted counts gets a warning, not a correction", "[nodes]") {
  Graph graph;
  const Value mu = graph.parameter("mu", {.value = 15, .min = 1});
  const Value n =
      histogram(graph.constant({1, 2}), graph.constant({0, 5}), graph.constant({10, 10}));
  graph.minimize(observe_poisson(cash(mu, n), mu, n));
  const FitResult result = fit(graph);
  REQUIRE(result.warnings.size() == 1);
  CHECK_THAT(result.warnings[0], ContainsSubstring("the errors are those of plain counts"));
}

TEST_CASE("an outside statistic can have several arrays of Gaussian data", "[nodes]") {
  Graph graph;
  const Value a = graph.parameter("a", 3), b = graph.parameter("b", -1);
  const Value x = graph.constant(HostArray::zeros({2, 2})), y = graph.constant({0, 0});
  Value statistic = sum({squares(a, x), squares(b, y)});
  statistic = observe_gaussian(statistic, a, x, graph.constant({1, 7}));
  graph.minimize(observe_gaussian(statistic, b, y, 0.5));
  const ToyResult result = toys_of(graph);
  check_spread(result.spread(0), 3, 1);
  check_spread(result.spread(1), -1, 0.5);
}

TEST_CASE("two statistics of the same array get independent toys", "[nodes]") {
  Graph graph;
  const Value a = graph.parameter("a", 3), x = graph.constant(0.0);
  for (int k = 0; k < 2; ++k) graph.minimize(observe_gaussian(squares(a, x), a, x, 1.0));
  check_spread(toys_of(graph).spread(0), 3, std::sqrt(0.5));
}

TEST_CASE("an outside statistic draws toys in its own way", "[nodes]") {
  // The fit is the one datum, so the fitted values have the distribution of the data.
  Graph graph;
  const Value mean = graph.parameter("mean", 40), width = graph.constant(3.0);
  const Value data = graph.constant(0.0);
  const auto observe = [&](const ToyDraw& draw) {
    graph.minimize(observe_custom(squares(mean, data), {mean, width}, data, draw));
  };
  const Expression m = Expression::input(0), w = Expression::input(1), r = Expression::input(2);

  SECTION("from uniform numbers") {
    observe([&](const std::vector<Value>& model, ToyRandom& random) {
      return elementwise("draw", {model[0], model[1], random.uniform({})}, m - w * (log(r) + 1));
    });
    std::vector<double> values = toys_of(graph).values.values();
    CHECK(toys_of(graph, ToyKind::natural, 77).values.values() == values);
    std::ranges::sort(values);
    double farthest = 0;
    for (Index i = 0; i < toy_count; ++i) {
      const double below = 1 - std::exp(-(values[i] - 37) / 3);
      farthest = std::max(farthest, std::abs(below - (i + 0.5) / toy_count));
    }
    CHECK(farthest < 1.95 / std::sqrt(toy_count));  // Kolmogorov's, at 0.1%
  }
  SECTION("from independent counts and normal numbers, unless another kind is asked for") {
    observe([&](const std::vector<Value>& model, ToyRandom& random) {
      const Value noise = sum({random.normal({}), random.normal({})});
      return elementwise("draw", {random.poisson(model[0]), model[1], noise}, m + w * r);
    });
    check_spread(toys_of(graph).spread(0), 40, std::sqrt(40.0 + 2 * 9));
    check_spread(toys_of(graph, ToyKind::poisson).spread(0), 40, std::sqrt(40.0));
    CHECK(toys_of(graph, ToyKind::asimov).values.values() == std::vector(toy_count, 40.0));
    CHECK_THROWS_WITH(toys_of(graph, ToyKind::gaussian),
                      ContainsSubstring("(squares): the variance of its data is not known"));
  }
  SECTION("but not of another shape") {
    observe([](const std::vector<Value>&, ToyRandom& random) { return random.normal({2}); });
    CHECK_THROWS_WITH(toys_of(graph), ContainsSubstring("but those of a toy [2]"));
  }
  SECTION("and not in the original graph") {
    observe([&](const std::vector<Value>&, ToyRandom&) { return mean; });
    CHECK_THROWS_WITH(toys_of(graph), ContainsSubstring("made of its arguments"));
  }
}

TEST_CASE("data that cannot belong to an outside statistic are refused", "[nodes]") {
  Graph graph, other;
  const Value mu = graph.parameter("mu", 1), n = graph.constant({1, 2});
  const Value statistic = cash(mu, n), wide = graph.constant(HostArray::zeros({3, 2}));
  CHECK_THROWS_WITH(observe_poisson(n, mu, n), ContainsSubstring("must be a scalar"));
  CHECK_THROWS_WITH(observe_poisson(statistic, mu, wide), ContainsSubstring("does not depend"));
  CHECK_THROWS_WITH(observe_poisson(statistic, wide, n), ContainsSubstring("expectation [3, 2]"));
  CHECK_THROWS_WITH(observe_gaussian(statistic, mu, n, wide), ContainsSubstring("variance [3, 2]"));
  CHECK_THROWS_AS(observe_poisson(statistic, other.constant(1.0), n), InputError);
  CHECK_THROWS_AS(observe_poisson(statistic, mu, Value()), InputError);
  CHECK_THROWS_AS(observe_custom(statistic, {}, n, {}), InputError);
}

}  // namespace knode::test
