// The results of a blind graph must be those of an open one, shifted.

#include "support/support.hpp"

#include <knode/graph/detail/blinding.hpp>
#include <knode/inference/derived.hpp>
#include <knode/inference/interval.hpp>
#include <knode/inference/toys.hpp>
#include <knode/io/checkpoint.hpp>

#include <catch2/generators/catch_generators_range.hpp>

namespace knode::test {
namespace {

// Of the parameter "slope", for the phrase "sesame" and the scale 1.
constexpr double shift = -0.46167659956061313;

double offset_of(const std::string& name, const Blinding& blinding) {
  return detail::graph::blinding_offset({{.blind = blinding}, name});
}

struct Line {
  Graph graph;
  Value offset, slope, model, statistic;

  explicit Line(const std::optional<Blinding>& blind = {}) {
    offset = graph.parameter("offset", 0);
    slope = graph.parameter("slope", {.value = 2, .min = 0, .max = 5, .blind = blind});
    model = offset + slope * graph.input("x", {0, 1, 2, 3});
    statistic = chi2(model, graph.input("y", {1, 3, 4, 8}), 0.25);
    graph.minimize(statistic);
  }
};

const Blinding sesame{"sesame"};

Grid grid_around(double middle) { return {{"slope", {middle - 0.5, middle, middle + 0.6}}}; }

}  // namespace

// Results that were blinded by one release are compared with those of the next.
TEST_CASE("the offset of a phrase and a name never changes", "[inference]") {
  CHECK_THAT(offset_of("slope", sesame), WithinRel(shift, 1e-15));
  CHECK_THAT(offset_of("a[1]", {"sésame", 100}), WithinRel(19.670273340387046, 1e-15));
}

TEST_CASE("offsets have either sign, and 0.1 to 1 times the size of the scale", "[inference]") {
  std::vector<double> sizes;
  int negative = 0;
  for (int k = 0; k < 1000; ++k) {
    const double offset = offset_of(text("a[", k % 10, "]"), {text("phrase ", k / 10), 20});
    sizes.push_back(std::abs(offset));
    negative += offset < 0 ? 1 : 0;
  }
  std::ranges::sort(sizes);
  CHECK(sizes.front() >= 2);
  CHECK(sizes.back() <= 20);
  CHECK(std::ranges::adjacent_find(sizes) == sizes.end());
  CHECK_THAT(sizes[500], WithinAbs(11, 1));
  CHECK(std::abs(negative - 500) < 60);
  for (const double scale : {0.0, -1.0, infinity, not_a_number})
    CHECK_THROWS_WITH(Line(Blinding{"x", scale}), ContainsSubstring("the scale of its blinding"));
}

TEST_CASE("blinding shifts a fit's value, and changes nothing else", "[inference]") {
  const FitOptions options{.minos = {"slope", "offset"},
                           .method = GENERATE(from_range(available_methods()))};
  const Line open, blind(sesame);
  const FitResult expected = fit(open.graph, options), result = fit(blind.graph, options);
  check_close(result.values, {expected.values[0], expected.values[1] + shift}, 1e-15);
  check_close(result.covariance, expected.covariance, 0);
  CHECK(result.errors == expected.errors);
  CHECK(result.minimum == expected.minimum);
  CHECK(result.blind == std::vector{false, true});
  CHECK(result.warnings.empty());
  for (const auto& [name, errors] : result.minos) {
    CHECK(errors.lower.offset == expected.minos.at(name).lower.offset);
    CHECK(errors.upper.offset == expected.minos.at(name).upper.offset);
    CHECK(errors.lower.point.empty());
    CHECK(errors.upper.point.empty());
  }

  const DerivedQuantity twice = derive("twice", 2 * blind.slope, result);
  CHECK(twice.blind);
  check_close(twice.value, 2 * result.values[1]);
  check_close(twice.error, 2 * expected.errors[1], 1e-9);
  CHECK(!derive("other", 2 * blind.offset, result).blind);
}

TEST_CASE("a fit warns if the scale of the blinding is below the error", "[inference]") {
  const FitResult result = fit(Line(Blinding{"sesame", 0.2}).graph);
  REQUIRE(result.warnings.size() == 1);
  CHECK_THAT(result.warnings[0], ContainsSubstring("'slope' is shifted by at most 0.2"));
}

TEST_CASE("a message about limits does not show a blind value", "[inference]") {
  Graph graph;
  CHECK_THROWS_WITH(graph.parameter("b", {.value = 2.25, .max = 1, .blind = sesame}),
                    ContainsSubstring("'b': the value is outside its limits"));
}

TEST_CASE("scans and intervals take and give shifted values", "[inference]") {
  const Line open, blind(sesame);
  const Grid true_grid = grid_around(2.2), shifted = grid_around(2.2 + shift);
  for (const bool profile : {false, true}) {
    const ScanResult result = scan(blind.graph, shifted, {{}, profile});
    check_close(result.objective, scan(open.graph, true_grid, {{}, profile}).objective, 1e-6);
    CHECK(result.grid[0].values == shifted[0].values);
    CHECK(result.blind == std::vector{true});
  }
  // At the offset c, the best slope is (sum x y - c sum x) / sum x^2.
  check_close(scan(blind.graph, {{"offset", {0, 1}}}, {{}, true}).values,
              {{2, 2}, {0, 35.0 / 14 + shift, 1, 29.0 / 14 + shift}}, 1e-3);
  CHECK_THROWS_WITH(scan(blind.graph, {{"slope", {5.01 + shift}}}),
                    ContainsSubstring("give shifted values"));

  const IntervalOptions options{{.seed = 1, .count = 50}};
  const IntervalResult belt = interval(blind.graph, shifted, options),
                       expected = interval(open.graph, true_grid, options);
  check_close(belt.p_value, expected.p_value, 0);
  CHECK_THAT(belt.best[0], WithinAbs(expected.best[0] + shift, 1e-9));
  CHECK_THAT(belt.bounds(0.9)->lower, WithinAbs(expected.bounds(0.9)->lower + shift, 1e-9));
}

TEST_CASE("toys of a blind parameter are differences from the truth", "[inference]") {
  const ToyOptions options{.seed = 1, .count = 20};
  const ToyResult expected = toys(Line().graph, options),
                  result = toys(Line(sesame).graph, options);
  CHECK(result.truth == std::vector<double>{0, 0});
  CHECK(result.blind == std::vector{false, true});
  check_close(result.values,
              tabulate({20, 2}, [&](Index k) { return expected.values[k] - (k % 2 == 1 ? 2 : 0); }),
              0);
  check_close(result.errors, expected.errors, 0);
  CHECK_THAT(result.pulls(1).mean, WithinAbs(expected.pulls(1).mean, 1e-12));
}

TEST_CASE("a checkpoint is not resumed with another blinding", "[inference]") {
  const Folder folder;
  const std::string file = folder / "checkpoint";
  const std::vector<double> results{1, 2};
  io::CheckpointFile(file, Line(sesame).graph, "", 0).offer(results);
  CHECK(io::CheckpointFile(file, Line(sesame).graph, "", 0).load() == results);
  CHECK_THROWS_AS(io::CheckpointFile(file, Line().graph, "", 0).load(), InputError);
  CHECK_THROWS_AS(io::CheckpointFile(file, Line(Blinding{"other"}).graph, "", 0).load(),
                  InputError);
}

TEST_CASE("functions of the parameters alone would reveal a blind one", "[inference]") {
  using detail::graph::reveals_blind_parameter;
  Line line(sesame);
  const Value both = concatenate({line.offset, line.slope});
  const Value order = line.graph.constant(HostArray{1, 0});
  for (const Value& value : {line.slope, exp(line.slope) + line.offset, both, take(both, order),
                             scatter_add(both, order, 2)})
    CHECK(reveals_blind_parameter(value));
  for (const Value& value : {line.offset, line.model, line.statistic, take(line.model, order)})
    CHECK(!reveals_blind_parameter(value));
}

}  // namespace knode::test
