#include "support/support.hpp"

#include <knode/inference/derived.hpp>

namespace knode::test {
namespace {

// A result with these values and this covariance, as a fit could have found it.
FitResult result_of(const std::vector<std::string>& names, const std::vector<double>& values,
                    const std::vector<double>& covariance) {
  const Index n = std::ssize(names);
  FitResult result;
  result.names = names;
  result.values = values;
  result.covariance = HostArray({n, n}, covariance);
  for (Index v = 0; v < n; ++v) result.errors.push_back(std::sqrt(covariance[v * (n + 1)]));
  return result;
}

}  // namespace

TEST_CASE("a fitted line has the errors and correlations of linear regression", "[inference]") {
  Graph graph;
  const Value offset = graph.parameter("offset", 0), slope = graph.parameter("slope", 1);
  const Value line = offset + slope * graph.input("x", {0, 1, 2, 3});
  graph.minimize(chi2(line, graph.input("y", {1, 3, 4, 8}), 0.25));
  const DerivedQuantity band = derive("band", line, fit(graph));

  const auto covariance = [](Index i, Index j) {
    return 0.25 * (0.25 + (i - 1.5) * (j - 1.5) / 5);
  };
  CHECK(band.name == "band");
  CHECK(!band.blind);
  check_close(band.value, {0.7, 2.9, 5.1, 7.3}, 1e-4);
  check_close(band.error, tabulate({4}, [&](Index i) { return std::sqrt(covariance(i, i)); }),
              1e-6);
  REQUIRE(band.covariance);
  check_close(*band.covariance, tabulate({4, 4}, [&](Index k) { return covariance(k / 4, k % 4); }),
              1e-6);
}

TEST_CASE("a ratio has its textbook error, with the parameters matched by name", "[inference]") {
  Graph graph;
  const Value b = graph.parameter("b", 1), a = graph.parameter("a", 1);
  const Value unfitted = graph.parameter("unfitted", 10);
  const FitResult fit =
      result_of({"a", "other", "b"}, {6, 0, 2}, {0.09, 0.1, -0.01, 0.1, 1, 0, -0.01, 0, 0.04});
  const DerivedQuantity ratio = derive("ratio", unfitted * a / b, fit);
  check_close(ratio.value, 30.0);
  check_close(ratio.error, 30 * std::sqrt(0.09 / 36 + 0.04 / 4 + 2 * 0.01 / 12), 1e-7);
  check_close(derive("constant", 2 * unfitted, fit).error, 0.0, 0);
  CHECK(graph.parameters().values() == std::vector<double>{1, 1, 10});
}

TEST_CASE("a derived array keeps its shape, and a large one has no covariance", "[inference]") {
  Graph graph;
  const Value a = graph.parameter("a", {2, 1}, {{1}, {1}});
  const FitResult fit = result_of({"a[0]", "a[1]"}, {2, 3}, {0.01, 0, 0, 0.04});
  const Index columns = GENERATE(3, DerivedQuantity::most_correlated / 2 + 1);
  const DerivedQuantity table =
      derive("table", a * a * graph.constant(linspace(1, columns, columns)), fit);
  check_close(table.error,
              tabulate({2, columns},
                       [&](Index k) { return (k < columns ? 0.4 : 1.2) * (k % columns + 1); }),
              1e-9);
  CHECK(table.covariance.has_value() == (columns == 3));
}

TEST_CASE("the differences stay within the limits, and suit an error of any size", "[inference]") {
  Graph graph;
  const Value a = graph.parameter("a", {.value = 1, .min = 0});
  const Value only_above_limit = 3 * a + 0 * sqrt(a);
  const auto [value, error] =
      GENERATE(table<double, double>({{0, 0.5}, {2, 0}, {1e9, 1e-6}, {1e-30, 1e-32}}));
  const DerivedQuantity triple =
      derive("triple", only_above_limit, result_of({"a"}, {value}, {error * error}));
  CHECK_THAT(triple.error[0], WithinRel(3 * error, 1e-4));
}

TEST_CASE("a parameter without an error spoils only what depends on it", "[inference]") {
  Graph graph;
  const Value a = graph.parameter("a", 1), b = graph.parameter("b", 1);
  const FitResult fit =
      result_of({"a", "b"}, {2, 3}, {0.01, not_a_number, not_a_number, not_a_number});
  const DerivedQuantity both = derive("both", concatenate({2 * a, a + b}), fit);
  check_close(both.value, HostArray{4, 5});
  CHECK_THAT(both.error[0], WithinRel(0.2, 1e-9));
  CHECK(std::isnan(both.error[1]));
  CHECK_THROWS_WITH(derive("root", sqrt(a - b), fit),
                    ContainsSubstring("so 'root' has no value or no error at the best fit"));
}

}  // namespace knode::test
