#include "support/support.hpp"

namespace knode::test {
namespace {

using Outside = Interpolation::Outside;

HostArray increasing(Random& random, Index count, double from = 0) {
  return tabulate({count}, [&](Index) { return from += random.uniform(0.05, 1); });
}

void check_fault(const Value& value, const std::string& message) {
  CHECK_THROWS_WITH(evaluate(value), ContainsSubstring(message));
}

}  // namespace

TEST_CASE("Gauss-Legendre is exact up to its degree, and no further", "[nodes]") {
  const Index order = GENERATE(1, 2, 5, 16, 256);
  Graph graph;
  const HostArray edges{-1, -0.25, 0.5, 1};
  const Mesh mesh = gauss_legendre(graph.constant(edges), order);
  const auto error = [&](Index power) {
    const HostArray sums =
        evaluate(integrate(formula(graph, text("x^", power), {{"x", mesh.x}}), mesh.weights));
    const auto primitive = [&](Index i) {
      return std::pow(edges[i], power + 1) / static_cast<double>(power + 1);
    };
    REQUIRE(sums.shape() == Shape{3});
    double worst = 0;
    for (Index i = 0; i < 3; ++i)
      worst = std::max(worst, std::abs(sums[i] - primitive(i + 1) + primitive(i)));
    return worst;
  };
  CHECK(error(2 * order - 2) < 1e-14);
  CHECK(error(2 * order - 1) < 1e-14);
  if (order <= 5) CHECK(error(2 * order) > 1e-9);
  CHECK_THROWS_WITH(gauss_legendre(mesh.x, 0), ContainsSubstring("from 1 to 256, not 0"));
  check_fault(gauss_legendre(graph.constant({0, 2, 1}), 1).weights,
              "element 1: the edges decrease");
}

TEST_CASE("a two-dimensional mesh keeps a function's leading axes", "[nodes]") {
  Graph graph;
  const Mesh mesh = gauss_legendre(graph.constant({0, 1, 3}), 2, graph.constant({0, 1, 2, 4}), 3);
  const Value f =
      formula(graph, "k * 4 * x^3 * 5 * y^4",
              {{"k", graph.constant({{2, 1, 1, 1, 1}, {1, -1}})}, {"x", mesh.x}, {"y", mesh.y}});
  check_close(evaluate(integrate(f, mesh.weights)),
              {{2, 2, 3}, {1, 31, 992, 80, 2480, 79360, -1, -31, -992, -80, -2480, -79360}});
}

TEST_CASE("interpolation at and beyond the ends", "[nodes]") {
  Graph graph;
  const auto at = [&](const HostArray& y, const Interpolation& how) {
    return evaluate(interpolate(graph.constant({0, 1}), graph.constant(y),
                                graph.constant({-1, 0, 1, 1.5}), how));
  };
  check_close(at({0, 2}, {}), {-2, 0, 2, 3}, 0);
  check_close(at({0, 2}, {.outside = Outside::nearest}), {0, 0, 2, 2}, 0);
  check_close(at({0, 2}, {.outside = Outside::constant}), {0, 0, 2, 0}, 0);
  check_close(at({1, 2}, {.outside = Outside::constant, .fill = 7}), {7, 1, 2, 7}, 0);
  check_close(at({1, 4}, {Interpolation::Method::exponential}), {0.25, 1, 4, 8});
  CHECK_THROWS_WITH(at({1, 0}, {Interpolation::Method::exponential}),
                    ContainsSubstring("positive 'y'"));
  CHECK_THROWS_WITH(at({1, 2, 3}, {}), ContainsSubstring("there are 2 knots"));

  const Value none = graph.constant(std::vector<double>());
  CHECK_THROWS_WITH(interpolate(none, none, none), ContainsSubstring("at least 2 knots"));
  const Value three = graph.constant({1, 2, 3});
  check_fault(interpolate(graph.constant({0, 1, 1}), three, three), "knot 2 is not above");
  check_fault(
      interpolate(three, three, graph.constant({1, not_a_number}), {.outside = Outside::constant}),
      "element 1");
}

TEST_CASE("interpolation of several curves equals a naive search", "[nodes]") {
  Random random(21);
  for (int trial = 0; trial < 12; ++trial) {
    const Index knots = random.integer(2, 700), points = random.integer(1, 1500);
    const HostArray x = increasing(random, knots), y = random.array({3, knots});
    const HostArray at = random.array({points, 1}, x[0] - 0.1, x[knots - 1] + 0.1);
    const bool linear = trial % 2 == 0;
    Graph graph;
    const Value curves =
        interpolate(graph.constant(x), graph.constant(y), graph.constant(at),
                    {linear ? Interpolation::Method::linear : Interpolation::Method::exponential});
    check_close(
        evaluate(curves), tabulate({3, points, 1}, [&](Index i) {
          Index k = 0;
          while (k + 2 < knots && x[k + 1] <= at[i % points]) ++k;
          const double t = (at[i % points] - x[k]) / (x[k + 1] - x[k]);
          const double low = y[i / points * knots + k], high = y[i / points * knots + k + 1];
          return linear ? (1 - t) * low + t * high : std::pow(low, 1 - t) * std::pow(high, t);
        }));
  }
}

TEST_CASE("rebinning shares bins by length, with own edges for each histogram", "[nodes]") {
  Random random(22);
  for (int trial = 0; trial < 12; ++trial) {
    const Index n = random.integer(1, 300), m = random.integer(1, 300);
    const HostArray from = increasing(random, n + 1), in = random.array({2, 3, n});
    std::vector<double> to = increasing(random, m + 1, -3).values();
    std::ranges::copy(increasing(random, m + 1, 2).values(), std::back_inserter(to));
    Graph graph;
    const Value out =
        rebin(graph.constant(in), graph.constant(from), graph.constant({{2, 1, m + 1}, to}));
    check_close(evaluate(out), tabulate({2, 3, m}, [&](Index at) {
                  const double* edge = &to[at / (3 * m) * (m + 1) + at % m];
                  double sum = 0;
                  for (Index i = 0; i < n; ++i) {
                    const double overlap =
                        std::min(edge[1], from[i + 1]) - std::max(edge[0], from[i]);
                    sum += in[at / m * n + i] * std::max(overlap, 0.0) / (from[i + 1] - from[i]);
                  }
                  return sum;
                }));
  }
}

TEST_CASE("rebinning onto edges that differ by rounding keeps whole counts", "[nodes]") {
  Graph graph;
  const Value fine = graph.constant(linspace(0, 1.2, 25)),
              ones = graph.constant({{24}, std::vector(24, 1.0)});
  check_close(evaluate(rebin(ones, fine, graph.constant({0.15, 0.35, 0.35, 0.7, 5}))),
              {4, 0, 7, 10}, 0);
  check_fault(rebin(ones, fine, graph.constant({0, 2, 1})), "bin 1 of the result");
  check_fault(rebin(graph.constant({1, 1}), graph.constant({0, 2, 1}), fine),
              "edge 2 is not above");
  CHECK_THROWS_WITH(rebin(fine, fine, fine), ContainsSubstring("the edges have 24 bins"));
}

TEST_CASE("the energy scale moves events along its curve", "[nodes]") {
  Graph graph;
  const Value edges = graph.constant({0, 1, 2, 3});
  const Value unit = graph.constant({{3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}});
  const HostArray stretched({3, 3}, {2.0 / 3, 1.0 / 3, 0, 0, 1.0 / 3, 2.0 / 3, 0, 0, 0});
  check_close(evaluate(energy_scale(unit, edges, 1.5)), stretched);
  check_close(
      evaluate(energy_scale(unit, edges, 0.5, graph.constant({0, 3}), graph.constant({0, 9}))),
      stretched);
  // f(0.5) = 0.5, f(1) = 2 and f(3) = 3; nothing lies below the first knot.
  check_close(evaluate(energy_scale(graph.constant({6, 4, 8}), edges, 1.0,
                                    graph.constant({0.5, 1, 3}), graph.constant({0.5, 2, 3}))),
              {1, 2, 12});
  check_close(evaluate(energy_scale(unit, edges, graph.constant({{3, 1}, {2, 1, 0.25}}))),
              {{3, 3}, {0.5, 0.5, 0, 0, 1, 0, 1, 0, 0}});
  check_fault(energy_scale(unit, edges, 0.0), "the scale is not positive");
  CHECK_THROWS_WITH(energy_scale(unit, edges, graph.constant({1, 2, 3})),
                    ContainsSubstring("must be 1"));
}

TEST_CASE("the resolution matrix holds a Gaussian for each true bin", "[nodes]") {
  Random random(23);
  const Index n = 300;
  const HostArray edges = increasing(random, n + 1);
  Graph graph;
  const Value all = graph.constant(edges), sigma = calorimeter_sigma(all, 0.02, 0.1, 0.3);
  const auto center = [&](Index i) { return (edges[i] + edges[i + 1]) / 2; };
  const auto width = [&](Index i) {
    return center(i) * std::hypot(0.02, 0.1 / std::sqrt(center(i)), 0.3 / center(i));
  };
  check_close(evaluate(resolution_matrix(all, sigma)), tabulate({n, n}, [&](Index at) {
                const auto below = [&](double x) {
                  return std::erf((x - center(at / n)) / width(at / n) / std::sqrt(2)) / 2;
                };
                return below(edges[at % n + 1]) - below(edges[at % n]);
              }));
  check_close(evaluate(resolution_matrix(all, sigma, Smearing::centers)),
              tabulate({n, n}, [&](Index at) {
                const double z = (center(at % n) - center(at / n)) / width(at / n);
                const double part = (edges[at % n + 1] - edges[at % n]) * std::exp(-z * z / 2) /
                                    width(at / n) / std::sqrt(2 * M_PI);
                return part < 1e-10 ? 0 : part;
              }));
  const HostArray spectra = random.array({2, 2, n});
  check_close(evaluate(energy_resolution(graph.constant(spectra), resolution_matrix(all, 1e-6))),
              spectra);
  check_fault(resolution_matrix(all, 0.0), "bin 0: sigma is not positive");
}

}  // namespace knode::test
