#include "support/support.hpp"

namespace knode::test {
namespace {

Value parameters(Graph& graph, const HostArray& values) {
  std::vector<ParameterSettings> settings;
  for (const double value : values.values()) settings.push_back({.value = value});
  return graph.parameter("x", values.shape(), settings);
}

// The gradient of the sum of seed * y, where y is made from a parameter for each element of x.
HostArray pull_back(const HostArray& x, const HostArray& seed,
                    const std::function<Value(const Value&)>& make) {
  Graph graph;
  graph.minimize(sum_all(product({make(parameters(graph, x)), graph.constant(seed)})));
  return {x.shape(), Evaluator(graph, {.gradient = true}).gradient().gradient};
}

// Indices into the middle axis of an array [outer, size, inner], and naive loops over them.
struct Map {
  Index outer, size, inner;
  HostArray indices;

  Shape places() const { return {outer, size, inner}; }
  Shape items() const { return {outer, indices.size(), inner}; }

  Index place(Index item) const {
    const auto index = static_cast<Index>(indices[item / inner % indices.size()]);
    return (item / inner / indices.size() * size + (index + size) % size) * inner + item % inner;
  }
  HostArray taken(const HostArray& x) const {
    return tabulate(items(), [&](Index item) { return x[place(item)]; });
  }
  HostArray scattered(const HostArray& x) const {
    HostArray sums = HostArray::zeros(places());
    for (Index item = 0; item < x.size(); ++item) sums[place(item)] += x[item];
    return sums;
  }
};

// About the fraction `crowded` of them are the same.
HostArray random_indices(Random& random, Index count, Index size, double crowded = 0) {
  return tabulate({count}, [&](Index) {
    return random.uniform(0, 1) < crowded ? size / 2 : random.integer(-size, size - 1);
  });
}

void check_map(Random& random, const Map& map) {
  INFO(map.items() << " and " << map.places());
  const HostArray places = random.array(map.places()), items = random.array(map.items());
  const auto taken = [&](const Value& x) { return take(x, x.graph().constant(map.indices), 1); };
  const auto scattered = [&](const Value& x) {
    return scatter_add(x, x.graph().constant(map.indices), map.size, -2);
  };
  Graph graph;
  check_close(evaluate(taken(graph.constant(places))), map.taken(places), 0);
  check_close(evaluate(scattered(graph.constant(items))), map.scattered(items), 1e-12);
  if (items.size() == 0) return;
  if (places.size() < 5000)
    check_close(pull_back(places, items, taken), map.scattered(items), 1e-12);
  if (items.size() < 5000) check_close(pull_back(items, places, scattered), map.taken(places), 0);
}

// Products along the axes that have the extent 1 in `kept`.
struct NaiveProduct {
  HostArray x;
  Shape kept;

  Index result_of(Index i) const {
    Index result = 0;
    for (Index d = kept.rank() - 1, stride = 1; d >= 0; i /= x.shape()[d], stride *= kept[d--])
      result += i % x.shape()[d] % kept[d] * stride;
    return result;
  }
  std::vector<double> without(Index skipped) const {
    std::vector<double> products(kept.size(), 1);
    for (Index i = 0; i < x.size(); ++i) products[result_of(i)] *= i == skipped ? 1 : x[i];
    return products;
  }
};

}  // namespace

TEST_CASE("take and scatter_add have NumPy's shapes and values", "[nodes][indexing]") {
  Graph graph;
  const Value x = graph.constant({{2, 3}, {1, 2, 3, 4, 5, 6}});
  const Value square = graph.constant({{2, 2}, {0, -1, 2, 2}}), last = graph.constant(-1);
  check_close(evaluate(take(x, square)), {{2, 2}, {1, 6, 3, 3}});
  check_close(evaluate(take(x, last)), 6);
  check_close(evaluate(take(x, last, 0)), {4, 5, 6});
  const Value taken = take(x, square, -1);
  check_close(evaluate(taken), {{2, 2, 2}, {1, 3, 3, 3, 4, 6, 6, 6}});
  check_close(evaluate(scatter_add(taken, square, 3, -1)), {{2, 3}, {1, 0, 9, 4, 0, 18}});
  check_close(evaluate(scatter_add(square, square, 4)), {0, 0, 4, -1});
  check_close(evaluate(scatter_add(x, last, 2, 1)),
              {{2, 2, 3}, {0, 0, 0, 1, 2, 3, 0, 0, 0, 4, 5, 6}});

  const Value none = graph.constant(HostArray::zeros({0}));
  CHECK(evaluate(take(none, none)).shape() == Shape{0});
  CHECK(evaluate(scatter_add(none, none, 0)).shape() == Shape{0});
  check_close(evaluate(scatter_add(none, none, 2)), {0, 0});

  CHECK(!graph.is_integer(taken));
  CHECK(graph.is_integer(take(graph.declare_integer(x), square)));
}

TEST_CASE("the manual's job with indices gives what it says", "[nodes][indexing]") {
  const Folder folder;
  io::Job job(folder.write("job.yaml", job_in("docs/nodes.md")), builtin_ops());
  check_close(evaluate(job.graph()["total"]), {10, 0, 270});
}

TEST_CASE("take and scatter_add match naive loops", "[nodes][indexing]") {
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    const Index size = random.integer(1, round % 2 == 0 ? 5 : 700);
    const Index count = random.integer(0, round % 3 == 0 ? 40 : 2500);
    check_map(random, {random.integer(1, 3), size, random.integer(1, 3),
                       random_indices(random, count, size, round % 5 / 4.0)});
  }
  // Many indices into few places, a deep tree of sums, and a sort of three passes.
  check_map(random, {1, 3, 1, random_indices(random, 70001, 3)});
  check_map(random, {1, 300, 1, random_indices(random, 70001, 300)});
  check_map(random, {2, 4, 3, random_indices(random, 40001, 4)});
  check_map(random, {1, 4000, 1, random_indices(random, 90001, 4000, 0.9)});
  check_map(random, {1, 70000, 1, random_indices(random, 20001, 70000, 0.1)});
}

TEST_CASE("indices can change, and differ within a batch", "[nodes][indexing]") {
  constexpr Index batch = 3, count = 70001;
  const Index size = GENERATE(3, 3000);
  Random random(2);
  const HostArray weights = random.array({count});
  Graph graph;
  const Value x = parameters(graph, random.array({size}));
  const Value given = graph.input("indices", HostArray::zeros({count}));
  const Value indices = sum({given, graph.constant(0)});
  const Value items = product({take(x, indices), graph.constant(weights)});
  graph.minimize(sum_all(scatter_add(items, indices, size)));

  Evaluator together(graph, {.batch = batch, .gradient = true, .varying = {{x, given}}});
  Evaluator alone(graph, {.gradient = true});
  together.gradient();
  std::vector<double> objective, gradient;
  for (Index b = 0; b < batch; ++b) {
    const Map map{1, size, 1, random_indices(random, count, size, 0.3)};
    together.set(given, map.indices, b);
    alone.set(given, map.indices);
    const Evaluation& one = alone.gradient();
    check_close(one.gradient, map.scattered(weights).values(), 1e-12);
    objective.push_back(one.objective[0]);
    std::ranges::copy(one.gradient, std::back_inserter(gradient));
  }
  check_close(together.gradient().objective, objective, 0);
  check_close(together.gradient().gradient, gradient, 0);

  // The node before `take` checks and sorts the indices.
  const Index runs = alone.usage()[indices.node() + 1].forward_runs;
  alone.set("x", 2);
  alone.gradient();
  CHECK(runs == batch);
  CHECK(alone.usage()[indices.node() + 1].forward_runs == runs);
}

TEST_CASE("a bad index is a fault that names its element", "[nodes][indexing]") {
  const bool scatters = GENERATE(false, true);
  Graph graph;
  const Value x = parameters(graph, {1, 2, 3}), indices = graph.input("indices", {0, 1, 2});
  graph.minimize(sum_all(scatters ? scatter_add(x, indices, 3) : take(x, indices)));
  Evaluator evaluator(graph, {.gradient = true});
  const auto check = [&](double index, const std::string& message) {
    evaluator.set(indices, {-3, index, 7});
    for (const double value : {1, 2}) {
      evaluator.set("x", value);
      const std::vector<Fault>& faults = evaluator.gradient().faults;
      REQUIRE(faults.size() == 1);
      CHECK_THAT(faults[0].message,
                 ContainsSubstring(text(scatters ? "(scatter_add)" : "(take)",
                                        ": element 1 of the indices ", message)));
    }
  };
  for (const double index : {0.5, -0.5, not_a_number}) check(index, "is not a whole number");
  for (const double index : {3.0, -4.0, 1e300, -HUGE_VAL})
    check(index, "is out of range: it must be from -3 to 2");
  evaluator.set(indices, {2, 2, -3});
  CHECK(evaluator.gradient().faults.empty());
  CHECK(evaluator.gradient().objective[0] == 6);
}

TEST_CASE("indexing refuses what cannot work", "[nodes][indexing]") {
  Graph graph;
  const Value x = graph.constant(HostArray::zeros({2, 3})), three = graph.constant({0, 1, 0});
  CHECK_THROWS_WITH(take(x, three, 2), ContainsSubstring("has no axis 2"));
  CHECK_THROWS_WITH(take(graph.constant(HostArray::zeros({0})), three),
                    ContainsSubstring("take: the axis has no elements"));
  CHECK_THROWS_WITH(scatter_add(x, three, 2), ContainsSubstring("[2, 3] but the indices [3]"));
  CHECK_THROWS_WITH(scatter_add(x, three, 2, 0), ContainsSubstring("[3] from axis 0 on"));
  CHECK_THROWS_WITH(scatter_add(x, three, 2, -3), ContainsSubstring("has no axis -3"));
  CHECK_THROWS_WITH(scatter_add(three, three, -1), ContainsSubstring("must not be negative"));
  CHECK_THROWS_WITH(product_axis(x, {1, -1}), ContainsSubstring("axis -1 is given twice"));
  graph.minimize(take(x, graph.parameter("p", 1)));
  CHECK_THROWS_WITH(Evaluator(graph, {.gradient = true}),
                    ContainsSubstring("(take): it has no derivative with respect to 'p'"));
}

TEST_CASE("product_axis and its derivative match naive loops, also with zeros",
          "[nodes][indexing]") {
  Random random(3);
  for (int round = 0; round < 80; ++round) {
    Shape shape, kept, dropped;
    std::vector<Index> axes;
    for (Index d = 0, rank = random.integer(0, 4); d < rank; ++d) {
      shape.push_back(random.integer(1, rank == 1 ? 600 : rank == 2 ? 25 : 4));
      const bool multiplied = random.integer(0, 2) > 0;
      multiplied ? axes.push_back(round % 2 == 0 ? d : d - rank) : dropped.push_back(shape[d]);
      kept.push_back(multiplied ? 1 : shape[d]);
    }
    INFO(shape << " to " << kept);
    NaiveProduct naive{random.array(shape, -1.2, -0.85), kept};
    for (int zero = 0; zero < round % 3; ++zero) naive.x[random.integer(0, shape.size() - 1)] = 0;
    const HostArray seed = random.array(dropped);
    const auto multiply = [&](const Value& x) { return product_axis(x, axes); };
    Graph graph;
    check_close(evaluate(multiply(graph.constant(naive.x))), {dropped, naive.without(-1)});
    check_close(pull_back(naive.x, seed, multiply), tabulate(shape, [&](Index i) {
                  return seed[naive.result_of(i)] * naive.without(i)[naive.result_of(i)];
                }));
  }
}

TEST_CASE("product_axis takes empty and long axes", "[nodes][indexing]") {
  Graph graph;
  const Value empty = graph.constant(HostArray::zeros({2, 0}));
  check_close(evaluate(product_axis(empty, 1)), {1, 1});
  CHECK(evaluate(product_axis(empty, 0)).shape() == Shape{0});
  // Neighbours cancel, though every second factor alone would overflow.
  const HostArray x = tabulate({100001}, [](Index i) { return i % 2 == 0 ? 0x1p100 : 0x1p-100; });
  check_close(evaluate(product_all(graph.constant(x))), 0x1p100, 0);
}

}  // namespace knode::test
