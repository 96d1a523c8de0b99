// Inputs whose numbers are not doubles.

#include "support/on_device.hpp"
#include "support/support.hpp"

#include <catch2/catch_template_test_macros.hpp>

#include <cstdint>

namespace knode::test {

TEMPLATE_TEST_CASE("nodes take external numbers of every type", "[nodes]", float, double,
                   std::int32_t, std::int64_t, std::uint32_t, std::uint64_t) {
  constexpr Index rows = 3, length = 1001;
  Random random(5);
  const HostArray numbers = tabulate({rows, length}, [&](Index) {
    return static_cast<double>(static_cast<TestType>(
        random.uniform(std::is_signed_v<TestType> ? -2e9 : 0, 2e9) / (length - 1)));
  });
  const OnDevice<TestType> array(numbers.shape(),
                                 {numbers.values().begin(), numbers.values().end()});
  Graph graph;
  const Value x = external_numbers(graph, "x", array.ref());
  CHECK(graph["x"] == x);
  CHECK(graph.is_integer(x) == std::is_integral_v<TestType>);
  check_close(evaluate(x), numbers, 0);
  check_close(evaluate(x / 2), tabulate({rows, length}, [&](Index i) { return numbers[i] / 2; }),
              0);

  HostArray sorted = numbers;
  for (Index r = 0; r < rows; ++r) std::sort(&sorted[r * length], &sorted[r * length] + length);
  const auto ranked = [&](Index row, Index rank) { return sorted[row * length + rank]; };
  const Selected best = top_k(x, 5);
  const HostArray largest =
      tabulate({rows, 5}, [&](Index i) { return ranked(i / 5, length - 1 - i % 5); });
  check_close(evaluate(best.values), largest, 0);
  const HostArray places = evaluate(best.indices);
  check_close(
      tabulate({rows, 5},
               [&](Index i) { return numbers[i / 5 * length + static_cast<Index>(places[i])]; }),
      largest, 0);
  check_close(evaluate(kth_value(best.values, 2).values),
              tabulate({rows}, [&](Index r) { return ranked(r, length - 2); }), 0);
  check_close(evaluate(quantile(x, {0.2505})),
              tabulate({rows, 1}, [&](Index r) { return (ranked(r, 250) + ranked(r, 251)) / 2; }),
              1e-12);
}

TEST_CASE("a search makes no copy of its input as doubles", "[nodes]") {
  const OnDevice<float> array({5}, {4, 1, 5, 2, 3});
  Graph graph;
  const Value x = external_numbers(graph, "x", array.ref());
  const Value found = concatenate({top_k(x, 2).values, kth_value(x, 4).values, quantile(x, {0.5})});
  Evaluator evaluator(graph);
  check_close(evaluator.read(found), {5, 4, 2, 3}, 0);
  CHECK(evaluator.usage()[x.node()].forward_runs == 0);
  evaluator.read(x);
  CHECK(evaluator.usage()[x.node()].forward_runs == 1);
}

TEST_CASE("an integer that no double equals is a fault, but can be searched", "[nodes]") {
  constexpr std::int64_t last_exact = std::int64_t{1} << 53;
  const std::int64_t inexact = GENERATE_COPY(last_exact + 1, INT64_MAX);
  const OnDevice<std::int64_t> array({4}, {INT64_MIN, last_exact, inexact, 7});
  Graph graph;
  const Value x = external_numbers(graph, "x", array.ref());
  CHECK_THROWS_WITH(evaluate(x + 1), ContainsSubstring("element 2 is an integer that a double"));
  check_close(evaluate(top_k(x, 3).indices), {2, 1, 3}, 0);
  check_close(evaluate(top_k(x, 3, {.largest = false}).values), {-0x1p63, 7, 0x1p53}, 0);
  CHECK_THROWS_AS(evaluate(top_k(x, 1).values), ComputeError);

  const OnDevice<std::uint64_t> largest({1}, {UINT64_MAX});
  CHECK_THROWS_AS(evaluate(external_numbers(graph, "y", largest.ref())), ComputeError);
}

TEST_CASE("touch makes an evaluator read changed external numbers again", "[nodes]") {
  const OnDevice<float> array({3}, {1, 2, 3});
  Graph graph;
  const Value x = external_numbers(graph, "x", array.ref());
  const Value total = sum_all(x), best = top_k(x, 1).values;
  Evaluator evaluator(graph);
  CHECK(evaluator.read(total)[0] == 6);
  CHECK(evaluator.read(best)[0] == 3);
  const float ten = 10;
  detail::copy_to_device(default_space(), array.ref().data, &ten, sizeof(ten));
  evaluator.touch(x);
  CHECK(evaluator.read(total)[0] == 15);
  CHECK(evaluator.read(best)[0] == 10);
}

}  // namespace knode::test
