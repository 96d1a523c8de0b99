#include "support/support.hpp"

namespace knode::test {

TEST_CASE("element-wise nodes match naive loops at awkward sizes", "[nodes]") {
  const Index n = GENERATE(0, 1, 2, 255, 1025, 2049, 70001);
  Random random(n);
  const HostArray x = random.array({n}, 0.1, 9), z = random.array({n}, -2, 2);
  Graph graph;
  const Value a = graph.constant(x), b = graph.constant(z);
  const auto check = [&](const Value& value, const std::function<double(Index)>& expected) {
    check_close(evaluate(value), tabulate({n}, expected));
  };
  check(exp(b), [&](Index i) { return std::exp(z[i]); });
  check(sum({a, b}), [&](Index i) { return x[i] + z[i]; });
  check(product({a, b, b}), [&](Index i) { return x[i] * z[i] * z[i]; });
  check(weighted_sum({a, b, a}, {2.0, -3.0}), [&](Index i) { return 3 * x[i] - 3 * z[i]; });
  check(weighted_sum({a}, {2.0}, 7.0), [&](Index i) { return 7 + 2 * x[i]; });
  check(self_power(a, 2.0), [&](Index i) { return std::pow(x[i] / 2, x[i] / 2); });
  check(self_power(a, 2.0, -1), [&](Index i) { return std::pow(x[i] / 2, -x[i] / 2); });
  if (n == 0) return;
  const auto total = static_cast<double>(std::accumulate(x.data(), x.data() + n, 0.0L));
  check(weighted_sum({normalize(a)}, {total}), [&](Index i) { return x[i]; });
}

TEST_CASE("sums and products of any number of arrays broadcast", "[nodes]") {
  Random random(1);
  for (const int count : {1, 2, 3, 4, 5, 7, 9, 64, 65, 131}) {
    const Shape shape{random.integer(1, 4), random.integer(1, 9), random.integer(1, 300)};
    Graph graph;
    std::vector<HostArray> arrays;
    std::vector<Value> inputs;
    inputs.reserve(count);
    for (int k = 0; k < count; ++k) {
      inputs.push_back(graph.constant(
          arrays.emplace_back(random.array(k == count / 2 ? shape : random.broadcastable(shape)))));
    }
    const HostArray w = random.array({count});
    HostArray sums = HostArray::zeros(shape), products = tabulate(shape, [](Index) { return 1; });
    for (int k = 0; k < count; ++k) {
      for (Index i = 0; i < shape.size(); ++i) {
        sums[i] += w[k] * broadcast_at(arrays[k], shape, i);
        products[i] *= broadcast_at(arrays[k], shape, i);
      }
    }
    check_close(evaluate(weighted_sum(inputs, {graph.constant(w)})), sums);
    check_close(evaluate(product(inputs)), products);
  }
}

TEST_CASE("a product's derivative is right where a factor is 0", "[nodes]") {
  Graph graph;
  graph.minimize(
      product({graph.parameter("a", 0), graph.parameter("b", 2), graph.parameter("c", 3)}));
  CHECK(Evaluator(graph, {.gradient = true}).gradient().gradient == std::vector{6.0, 0.0, 0.0});
}

TEST_CASE("self_power at u = 0, 0.5 and 2", "[nodes]") {
  Graph graph;
  const Value x = graph.constant({0, 1.5, 6});
  check_close(evaluate(self_power(x, 3.0, +1)), {1, std::sqrt(0.5), 4});
  check_close(evaluate(self_power(x, 3.0, -1)), {1, std::sqrt(2.0), 0.25});
  CHECK_THROWS_WITH(evaluate(self_power(x, -3.0)),
                    ContainsSubstring("element 1, divided by the scale, is negative"));
  CHECK_THROWS_WITH(evaluate(self_power(graph.constant(2), 0.0, -1)),
                    ContainsSubstring("the scale is 0"));
}

TEST_CASE("normalize divides by a segment, and a sum of 0 is invalid", "[nodes]") {
  Graph graph;
  const Value x = graph.constant({1, -1, 3, -3});
  check_close(evaluate(normalize(x, Segment{1, 2})), {0.5, -0.5, 1.5, -1.5});
  CHECK_THROWS_WITH(evaluate(normalize(x).named("shape")),
                    "node 'shape' (normalize): the elements sum to 0");
  CHECK_THROWS_WITH(normalize(x, Segment{3, 2}),
                    ContainsSubstring("does not lie in an array of 4"));
}

TEST_CASE("overflow and NaN are faults, at the first such element", "[nodes]") {
  HostArray x = Random(1).array({5003});
  x[4001] = x[5002] = GENERATE(1e200, not_a_number);
  Graph graph;
  const Value a = graph.constant(x);
  for (const Value& y : {exp(a), self_power(a), product({a, a}), weighted_sum({a}, {1e200}),
                         formula(graph, "a^2", {{"a", a}})}) {
    CHECK_THROWS_WITH(evaluate(y), ContainsSubstring("element 4001 of the result is not finite"));
  }
}

TEST_CASE("wrong shapes are refused when the graph is built", "[nodes]") {
  Graph graph;
  const Value two = graph.constant({1, 2}), three = graph.constant({1, 2, 3});
  CHECK_THROWS_WITH(sum({two, three}), "sum: the shapes [2] and [3] do not broadcast together");
  CHECK_THROWS_WITH(product({}), ContainsSubstring("at least one input"));
  CHECK_THROWS_WITH(weighted_sum({two}, {three}), ContainsSubstring("3 weights for 1 inputs"));
  CHECK_THROWS_WITH(weighted_sum({two}, {}, two), ContainsSubstring("fill must be a scalar"));
  CHECK_THROWS_WITH(self_power(two, three), ContainsSubstring("scale must be a scalar"));
}

}  // namespace knode::test
