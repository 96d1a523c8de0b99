// The contraction kernel, through the nodes that are nothing else.

#include "support/support.hpp"

namespace knode::test {
namespace {

void check_sum(Random& random, const Shape& shape, unsigned summed_axes) {
  Shape kept, dropped;
  std::vector<Index> axes;
  for (int d = 0; d < shape.rank(); ++d) {
    const bool summed = (summed_axes >> d & 1) != 0;
    kept.push_back(summed ? 1 : shape[d]);
    summed ? axes.push_back(d) : dropped.push_back(shape[d]);
  }
  INFO(shape << " to " << kept);
  // Whole numbers add up exactly in any order.
  const HostArray x = tabulate(shape, [&](Index) { return random.integer(-99, 99); });
  const HostArray position = tabulate(kept, [](Index i) { return i; });
  HostArray expected = HostArray::zeros(dropped);
  for (Index i = 0; i < x.size(); ++i)
    expected[static_cast<Index>(broadcast_at(position, shape, i))] += x[i];
  Graph graph;
  check_close(evaluate(sum_axis(graph.constant(x), axes)), expected, 0);
}

}  // namespace

TEST_CASE("sums along any axes equal a naive loop", "[core]") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Shape shape;
    const Index rank = random.integer(0, 5);
    for (Index d = 0; d < rank; ++d)
      shape.push_back(random.integer(trial % 10 == 0 ? 0 : 1, 60 / (rank * rank) + 4));
    check_sum(random, shape, random.integer(0, 31));
  }
}

TEST_CASE("long sums, which are cut into chunks, drop no tail", "[core]") {
  Random random(2);
  for (const Shape& shape :
       {Shape{300007}, {3, 70001}, {70001, 3}, {601, 523}, {2, 20011, 5}, {129, 3, 515}}) {
    for (unsigned axes = 1; axes < 1U << shape.rank(); ++axes) check_sum(random, shape, axes);
  }
}

TEST_CASE("slices and concatenation undo each other along every axis", "[core]") {
  const Index axis = GENERATE(0, 1, -1);
  const HostArray x = Random(3).array({7, 9, 301});
  Graph graph;
  const Value whole = graph.constant(x);
  const std::vector<Value> parts{slice(whole, {.stop = 2, .axis = axis}),
                                 slice(whole, {2, 2, 1, axis}), slice(whole, {2, -1, 1, axis}),
                                 slice(whole, {.start = -1, .axis = axis})};
  check_close(evaluate(concatenate(parts, axis)), x, 0);
}

TEST_CASE("slices step, and more pieces than fit one launch concatenate", "[core]") {
  Graph graph;
  const Value x = reshape(graph.constant(linspace(0, 11, 12)), {2, -1});
  check_close(evaluate(slice(x, {1, 6, 2, 1})), {{2, 3}, {1, 3, 5, 7, 9, 11}}, 0);
  std::vector<Value> scalars(75);
  for (int k = 0; k < 75; ++k) scalars[k] = graph.constant(k);
  check_close(evaluate(concatenate(scalars)), linspace(0, 74, 75), 0);

  CHECK_THROWS_WITH(slice(x, {0, 7, 1, 1}), ContainsSubstring("0:7 does not lie in an axis of 6"));
  CHECK_THROWS_WITH(sum_axis(x, 2), ContainsSubstring("[2, 6] has no axis 2"));
  CHECK_THROWS_WITH(reshape(x, {5, -1}), ContainsSubstring("pieces of 5"));
  CHECK_THROWS_WITH(concatenate({x, scalars[0]}), ContainsSubstring("[2, 6] and []"));
}

}  // namespace knode::test
