#include "support/support.hpp"

namespace knode::test {
namespace {

HostArray naive_product(const HostArray& a, const HostArray& b) {
  const Index rows = a.shape()[0], inner = a.shape()[1], columns = b.shape()[1];
  HostArray c = HostArray::zeros({rows, columns});
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < inner; ++k) {
      for (Index j = 0; j < columns; ++j)
        c[i * columns + j] += a[i * inner + k] * b[k * columns + j];
    }
  }
  return c;
}

HostArray naive_transpose(const HostArray& a) {
  const Index rows = a.shape()[0], columns = a.shape()[1];
  return tabulate({columns, rows}, [&](Index i) { return a[i % rows * columns + i / rows]; });
}

HostArray random_lower(Index n) {
  Random random(n);
  return tabulate({n, n}, [&](Index i) {
    return i % n > i / n ? 0 : i % n == i / n ? random.uniform(1, 2) : random.uniform(-0.05, 0.05);
  });
}

}  // namespace

TEST_CASE("transpose matches a naive loop", "[nodes]") {
  Graph graph;
  for (const Shape& shape :
       {Shape{1, 1}, {0, 3}, {1, 300}, {64, 128}, {65, 63}, {259, 131}, {1451, 1459}}) {
    const HostArray a = Random(1).array(shape);
    check_close(evaluate(transpose(graph.constant(a))), naive_transpose(a), 0);
  }
  check_close(evaluate(transpose(graph.constant({1, 2}))), {1, 2}, 0);
  check_close(evaluate(transpose(graph.constant({{2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7}}))),
              {{2, 2, 2}, {0, 4, 2, 6, 1, 5, 3, 7}}, 0);
}

TEST_CASE("renormalize scales the diagonal, or the upper rest", "[nodes]") {
  Graph graph;
  const Value m = graph.constant({{3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}});
  const auto over = [](const HostArray& a, const HostArray& sums) {
    return tabulate({3, 3}, [&](Index i) { return a[i] / sums[i % 3]; });
  };
  check_close(evaluate(renormalize(m, 2.0)), over({2, 2, 3, 4, 10, 6, 7, 8, 18}, {13, 20, 27}));
  check_close(evaluate(renormalize(m, 2.0, {1, RenormalizeSettings::Target::offdiagonal, true})),
              over({1, 4, 6, 0, 5, 12, 0, 0, 9}, {1, 9, 27}));
}

TEST_CASE("renormalize leaves a column that sums to 0 alone", "[nodes]") {
  Graph graph;
  check_close(evaluate(renormalize(graph.constant({{2, 3}, {0, 1, 1, 0, -1, 3}}), 1.0)),
              {{2, 3}, {0, 1, 0.25, 0, -1, 0.75}});
}

TEST_CASE("renormalize matches a naive loop on a wide band", "[nodes]") {
  const Index rows = 131, columns = 1027, diagonals = 9;
  const HostArray a = Random(1).array({rows, columns});
  const HostArray scaled = tabulate(a.shape(), [&](Index i) {
    return a[i] * (std::abs(i / columns - i % columns) < diagonals ? 3 : 1);
  });
  std::vector<double> sums(columns);
  for (Index i = 0; i < a.size(); ++i) sums[i % columns] += scaled[i];
  Graph graph;
  check_close(evaluate(renormalize(graph.constant(a), 3.0, {diagonals})),
              tabulate(a.shape(), [&](Index i) { return scaled[i] / sums[i % columns]; }), 1e-15);
}

TEST_CASE("matrix products of any sizes match a naive loop", "[nodes]") {
  Random random(2);
  const std::vector<std::vector<Index>> chains{
      {1, 1, 1},     {2, 0, 3},    {0, 2, 3},      {3, 5, 2, 7, 1},     {8, 240, 240},
      {2, 40001, 3}, {517, 33, 1}, {300, 41, 270}, {9, 70, 5, 60, 4, 8}};
  for (const std::vector<Index>& extents : chains) {
    Graph graph;
    HostArray expected = random.array({extents[0], extents[1]}, -1, 1);
    std::vector factors{graph.constant(expected)};
    for (std::size_t k = 2; k < extents.size(); ++k) {
      const HostArray next = random.array({extents[k - 1], extents[k]}, -1, 1);
      factors.push_back(graph.constant(next));
      expected = naive_product(expected, next);
    }
    check_close(evaluate(matrix_product(factors)), expected, 1e-11);
  }
}

TEST_CASE("a large batch of products has the bits of its entries, and of their derivatives",
          "[nodes]") {
  constexpr Index batch = 150, rows = 101, inner = 53, columns = 107;
  const int shared = GENERATE(0, 1, 2);  // neither factor, the left one or the right one
  Random random(3);
  const HostArray left = random.array({rows, inner}), right = random.array({inner, columns});
  Graph graph;
  const Value scale = graph.parameter("scale", 1);
  const Value a = shared == 1 ? graph.constant(left) : scale * graph.constant(left);
  const Value b = shared == 2 ? graph.constant(right) : graph.constant(right) / (1 + scale);
  const Value c = matrix_product({a, b});
  minimize_projection(c);

  const HostArray points = random.array({batch});
  Evaluator together(graph, {.batch = batch, .gradient = true}), alone(graph, {.gradient = true});
  together.set_points(points.values());
  const Evaluation& all = together.gradient();
  for (const Index entry : {Index{0}, Index{1}, batch / 2, batch - 1}) {
    alone.set("scale", points[entry]);
    CHECK(alone.gradient().objective[0] == all.objective[entry]);
    CHECK(alone.gradient().gradient[0] == all.gradient[entry]);
  }
  check_close(alone.read(c), naive_product(alone.read(a), alone.read(b)), 1e-12);
}

TEST_CASE("a chain is multiplied in the cheapest order", "[nodes]") {
  Graph graph;
  const auto matrix = [&](Index rows, Index columns) {
    return graph.constant(HostArray::zeros({rows, columns}));
  };
  // The example in Cormen et al., Introduction to Algorithms: (A1 (A2 A3)) ((A4 A5) A6).
  const std::vector chain{matrix(30, 35), matrix(35, 15), matrix(15, 5),
                          matrix(5, 10),  matrix(10, 20), matrix(20, 25)};
  const int first = graph.size();
  matrix_product(chain);
  Index multiplications = 0;
  for (int n = first; n < graph.size(); ++n) {
    const std::vector<Value>& pair = graph.vertex(n).node.inputs;
    multiplications += pair[0].shape().size() * pair[1].shape()[1];
  }
  CHECK(multiplications == 15125);

  const Value m = graph.constant({{2, 2}, {1, 2, 3, 4}}), v = graph.constant({1, -1});
  check_close(evaluate(matrix_product({m, m, v})), {-3, -7});
  check_close(evaluate(matrix_product({v, m, v})), 0.0);
  CHECK_THROWS_WITH(matrix_product({m, chain[0]}),
                    ContainsSubstring("[2, 2] cannot multiply one of shape [30, 35]"));
  CHECK_THROWS_WITH(matrix_product({m, v, m}), ContainsSubstring("factor 2 of 3 must be a matrix"));
}

TEST_CASE("cholesky of a 2 x 2 matrix, and two that fail at the second pivot", "[nodes]") {
  Graph graph;
  const auto factor = [&](const std::vector<double>& a) {
    return evaluate(cholesky(graph.constant({{2, 2}, a})));
  };
  check_close(factor({4, 2, 2, 3}), {{2, 2}, {2, 0, 1, std::sqrt(2.0)}});
  CHECK_THROWS_WITH(factor({1, 2, 2, 1}), ContainsSubstring("pivot 2 (row 1"));
  CHECK_THROWS_WITH(factor({1, 1, 1, 1}), ContainsSubstring("pivot 2 (row 1"));
  CHECK_THROWS_WITH(cholesky(graph.constant({1, 2})), ContainsSubstring("square matrix"));
}

TEST_CASE("cholesky recovers a factor, and finds the failing pivot, at every size", "[nodes]") {
  const Index n = GENERATE(1, 33, 64, 65, 301);
  const HostArray lower = random_lower(n);
  HostArray a = naive_product(lower, naive_transpose(lower));
  Graph graph;
  check_close(evaluate(cholesky(graph.constant(a))), lower);
  const Index row = 2 * n / 3;
  for (const double spoiled : {-1.0, 0.0, not_a_number, infinity}) {
    a[row * (n + 1)] = spoiled;
    CHECK_THROWS_WITH(evaluate(cholesky(graph.constant(a))),
                      ContainsSubstring(text("(row ", row, ",")));
  }
}

TEST_CASE("chi2 with a covariance is the squared length of the pulls", "[nodes]") {
  const Index n = GENERATE(2, 64, 200);
  const HostArray lower = random_lower(n), pulls = Random(1).array({n, 1}, -2, 2);
  Graph graph;
  const Value chi = chi2_with_covariance(
      graph.constant(naive_product(lower, pulls)), graph.constant(HostArray::zeros({n})),
      graph.constant(naive_product(lower, naive_transpose(lower))));
  check_close(evaluate(chi), naive_product(naive_transpose(pulls), pulls)[0]);
}

}  // namespace knode::test
