// The smooth curves of a model, and the texts that go with them.

#include "pdf/support.hpp"

#include <knode/io/input_file.hpp>

#include <numbers>

namespace knode::test {
namespace {

constexpr Index points = Curve::points;

// What a peak of 300 events and a slope of 700 expect for each unit of x, in [0, 10].
double expected_density(Index i) {
  const double step = 10.0 / points, a = step * static_cast<double>(i % points), b = a + step;
  const auto peak = [](double x) { return std::erf((x - 5) / std::numbers::sqrt2); };
  const auto slope = [](double x) { return std::exp(-0.2 * x); };
  return i < points ? 300 * (peak(b) - peak(a)) / (peak(10) - peak(0)) / step
                    : 700 * (slope(b) - slope(a)) / (slope(10) - slope(0)) / step;
}

Model peak_and_slope() {
  return {{{"x", {0, 10}}},
          {{300, {{"gauss", "x", {{"mean", 5}, {"sigma", 1}}}}},
           {700, {{"exponential", "x", {{"slope", -0.2}}}}}}};
}

}  // namespace

TEST_CASE("a curve is the model's density, also where the sub-ranges leave events out", "[pdf]") {
  using Intervals = std::vector<Interval>;
  const auto [given, fitted] = GENERATE(table<Intervals, HostArray>(
      {{Intervals(), HostArray({1, 2}, {0, 10})},
       {Intervals{{2, 7}}, HostArray({1, 2}, {2, 7})},
       {Intervals{{8, 9}, {0, 1}, {3, 4.005}}, HostArray({3, 2}, {0, 1, 3, 4.005, 8, 9})},
       {Intervals{{1, 2}, {2, 3}, {6, 10}}, HostArray({2, 2}, {1, 3, 6, 10})}}));
  Graph graph;
  graph.input("x", {0.5, 2.5, 3.5, 6.5});
  EventData events;
  for (const Interval& interval : given) events.ranges.push_back({{"x", interval}});
  const Curve curve = UnbinnedLikelihood(graph, peak_and_slope(), events).curve("x");
  check_close(evaluate(curve.density), tabulate({2, points}, expected_density), 1e-9);
  check_close(evaluate(curve.fitted), fitted, 0);
}

TEST_CASE("the curve of a model that is not extended is scaled to the fitted events", "[pdf]") {
  Graph graph;
  graph.input("x", {1, 2, 4, 7});
  Model model = peak_and_slope();
  model.extended = false;
  const Curve curve = UnbinnedLikelihood(graph, model, {.ranges = {{{"x", {0, 5}}}}}).curve("x");
  const double scale = 3 / (150 + 700 * std::expm1(-1) / std::expm1(-2));
  check_close(evaluate(curve.density),
              tabulate({2, points}, [&](Index i) { return scale * expected_density(i); }), 1e-9);
}

TEST_CASE("a curve counts only the fitted part of the other observables", "[pdf]") {
  Graph graph;
  graph.input("x", HostArray{1, 9}), graph.input("t", HostArray{0.5, 0.5});
  Model model = peak_and_slope();
  model.observables.push_back({"t", {0, 4}});
  // Below the window a quarter of t is fitted, and above it three quarters.
  const UnbinnedLikelihood likelihood(graph, model,
                                      {.ranges = {{{"x", {0, 3}}, {"t", {0, 1}}},
                                                  {{"x", {6, 10}}, {"t", {0, 1}}},
                                                  {{"x", {6, 10}}, {"t", {2, 4}}}}});
  check_close(evaluate(likelihood.curve("x").density),
              tabulate({2, points},
                       [](Index i) {
                         return expected_density(i) * (i % points < 6 * points / 10 ? 0.25 : 0.75);
                       }),
              1e-9);
  check_close(evaluate(likelihood.curve("t").fitted), {{2, 2}, {0, 1, 2, 4}}, 0);
}

TEST_CASE("fit and run write the curves, with the labels and names of the job", "[pdf]") {
  const Folder folder;
  const std::string out = folder / "out.h5", job = folder.write("job.yaml", R"(
inputs: {x: [1, 2, 4, 9], t: [0.1, 0.2, 0.3, 0.4]}
parameters: {n: 5}
nodes:
  nll:
    op: unbinned_nll
    observables: {x: {range: [0, 10], label: '$m_{\mu\mu}$', unit: GeV}, t: [0, 1]}
    ranges: {x: [[0, 5], [8, 10]]}
    species:
      - {name: Z → μμ, yield: n, factors: [{pdf: formula, of: x, formula: 1 + x}]}
      - {yield: 1, factors: []}
minimize: nll
)");
  const bool fits = GENERATE(true, false);
  run_or_fail(text(fits ? "knode fit " : "knode run ", job, " -o ", out));
  const double n = fits ? io::read_dataset(out, "/fit/values")[0] : 5;
  check_close(io::read_dataset(out, "/projections/nll/x/curve"),
              tabulate({2, points},
                       [&](Index i) { return i < points ? n * (1 + (i + 0.5) / 100) / 60 : 0.1; }),
              1e-9);
  check_close(io::read_dataset(out, "/projections/nll/x/fitted"), {{2, 2}, {0, 5, 8, 10}}, 0);
  using Texts = std::vector<std::string>;
  CHECK(io::read_texts(out, "/projections/nll/x/label") == Texts{R"($m_{\mu\mu}$)"});
  CHECK(io::read_texts(out, "/projections/nll/x/unit") == Texts{"GeV"});
  CHECK(io::read_texts(out, "/projections/nll/t/unit") == Texts{""});
  CHECK(io::read_texts(out, "/projections/nll/t/names") == Texts{"Z → μμ", ""});
}

TEST_CASE("an observable that is a map needs a range, and takes no unknown key", "[pdf]") {
  const auto load = [](const std::string& observable) {
    const NllJob job("inputs: {x: [1, 2]}", text("observables: {x: ", observable,
                                                 "}, species: [{yield: 2, factors: []}]"));
  };
  CHECK_THROWS_WITH(load("{unit: GeV}"), ContainsSubstring("'range'"));
  CHECK_THROWS_WITH(load("{range: [0, 3], units: GeV}"), ContainsSubstring("'unit'"));
  CHECK_THROWS_WITH(load("{range: [0, 3], label: [a, b]}"), ContainsSubstring("'label'"));
}

}  // namespace knode::test
