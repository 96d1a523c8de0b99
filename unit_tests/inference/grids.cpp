// Scans and Feldman-Cousins intervals.

#include "support/support.hpp"

#include <knode/inference/interval.hpp>

namespace knode::test {
namespace {

constexpr Index toy_count = is_sanitized ? 1000 : 10000;

// The exact construction for a count n over the background b.
double poisson_p_value(double signal, int n, double b) {
  const auto log_probability = [](int k, double mean) {
    return (k > 0 ? k * std::log(mean) : 0) - mean - std::lgamma(k + 1);
  };
  const auto rank = [&](int k) {
    return log_probability(k, signal + b) - log_probability(k, std::max<double>(k, b));
  };
  double p = 0;
  for (int k = 0; k < 100; ++k)
    p += rank(k) <= rank(n) + 1e-9 ? std::exp(log_probability(k, signal + b)) : 0;
  return p;
}

// And for a unit Gaussian x whose mean is not negative.
double gaussian_p_value(double mean, double x) {
  const double statistic = (x - mean) * (x - mean) - (x < 0 ? x * x : 0),
               reach = std::sqrt(statistic);
  const double lowest = reach <= mean ? mean - reach : (mean * mean - statistic) / (2 * mean);
  return statistic == 0
             ? 1
             : (std::erfc((mean - lowest) / std::sqrt(2)) + std::erfc(reach / std::sqrt(2))) / 2;
}

// `error` is how far a bound moves when the p-value changes by 0.01.
void check_interval(const Graph& graph, double lower, double upper, double error,
                    const std::function<double(double)>& exact) {
  const double sigma = 100 * error * std::sqrt(0.09 / toy_count), step = 0.01;
  std::vector<double> values{0};
  for (const double bound : {lower, upper}) {
    for (const double offset : {-5 * sigma, -2 * sigma, -step, step, 2 * sigma, 5 * sigma}) {
      if (bound + offset > 0) values.push_back(bound + offset);
    }
  }
  const IntervalResult result = interval(graph, {{"signal", values}}, {{{}, 1998, toy_count}, 0});
  for (Index i = 0; i < std::ssize(values); ++i) {
    INFO("at " << values[i]);
    const double p = std::min(exact(values[i]), 1.0);
    CHECK_THAT(result.p_value[i],
               WithinAbs(p, 4 * std::sqrt(p * (1 - p) / toy_count) + 2.0 / toy_count));
    CHECK(result.failed[i] == 0);
  }
  const auto bounds = result.bounds(0.9);
  REQUIRE(bounds);
  CHECK_THAT(bounds->lower, WithinAbs(lower, lower > 0 ? 3 * sigma + step : 0));
  CHECK_THAT(bounds->upper, WithinAbs(upper, 3 * sigma + step));
  CHECK(!bounds->open_above);
}

}  // namespace

TEST_CASE("Feldman and Cousins's intervals for a count", "[inference]") {
  using Row = std::tuple<int, double, double, double, double>;
  const Row row = GENERATE(Row{0, 0, 0, 2.435, 0.1}, Row{10, 0.5, 5.002, 16.000, 0.2},
                           Row{6, 3, 0.152, 8.469, 0.2});
  const auto [n, b, lower, upper, error] = row;
  INFO("n = " << n);
  Graph graph;
  const Value mu = sum({graph.parameter("signal", {.value = 1, .min = 0}), graph.constant(b)});
  graph.minimize(poisson(mu, graph.constant(n)));
  check_interval(graph, lower, upper, error,
                 [n = n, b = b](double signal) { return poisson_p_value(signal, n, b); });
}

TEST_CASE("Feldman and Cousins's intervals for a Gaussian with a limit", "[inference]") {
  using Row = std::array<double, 3>;
  const Row row = GENERATE(Row{-1, 0, 0.814}, Row{2.6, 1.025, 4.245});
  INFO("x = " << row[0]);
  Graph graph;
  graph.minimize(
      chi2(graph.parameter("signal", {.value = 1, .min = 0}), graph.constant(row[0]), 1.0));
  check_interval(graph, row[1], row[2], 0.05,
                 [&](double mean) { return gaussian_p_value(mean, row[0]); });
}

TEST_CASE("a linear model's profile is a parabola, and its region follows Wilks", "[inference]") {
  // Each bin measures one parameter plus a shared offset, so their covariance is [[2, 1], [1, 2]].
  Graph graph;
  const Value pair = graph.parameter("p", {2}, {{}, {}}),
              offset = graph.parameter("offset", {.sigma = 1});
  graph.minimize(chi2(sum({pair, offset}), graph.constant({1, -1}), 1.0));
  const Grid grid{{"p[1]", {-3, -1, 0.5}}, {"p[0]", {0, 1, 2, 4}}};
  const auto on_grid = [&](auto function) {
    return tabulate({3, 4}, [&](Index i) {
      return function(grid[1].values[i % 4] - 1, grid[0].values[i / 4] + 1);
    });
  };
  const HostArray profile =
      on_grid([](double u, double v) { return 2 * (u * u - u * v + v * v) / 3; });

  check_close(scan(graph, grid, {{.batch = 5}}).objective,
              on_grid([](double u, double v) { return u * u + v * v; }));
  const ScanResult profiled = scan(graph, grid, {{.batch = 5}, true});
  check_close(profiled.objective, profile, 1e-6);
  CHECK(profiled.names == std::vector<std::string>{"p[0]", "p[1]", "offset"});
  CHECK_THAT(profiled.values[3 * 3 + 2], WithinAbs(-1.0 / 3, 1e-3));

  const IntervalResult region = interval(graph, grid, {{{}, 4, toy_count / 4}});
  check_close(region.statistic, profile, 1e-6);
  CHECK(region.starts == 0);
  check_close(region.best, {-1, 1}, 1e-3);
  for (Index i = 0; i < 12; ++i) {
    CHECK_THAT(region.p_value[i], WithinAbs(std::exp(-profile[i] / 2), 4 / std::sqrt(toy_count)));
    if (std::abs(profile[i] - 4.6) > 1.5) CHECK(region.accepts(i, 0.9) == (profile[i] < 4.6));
  }
}

TEST_CASE("the device's profiles equal single fits, with limits that come and go", "[inference]") {
  Random random(71);
  for (int trial = 0; trial < 6; ++trial) {
    const Index n = random.integer(2, 12);
    const HostArray shapes = random.array({40, n}, 0, 1), counts = random.array({40}, 0, 3 * n);
    Graph graph;
    const Value yields = graph.parameter(
        "y", {n}, std::vector(n, ParameterSettings{.value = 1, .min = 0, .max = 5}));
    graph.parameter("floor", {.value = 1, .fixed = trial % 2 == 0});
    const Value mu =
        formula(graph, "s + exp(floor)", {{"s", matrix_product({graph.constant(shapes), yields})}});
    graph.minimize(poisson(mu, graph.constant(counts)));
    const GridAxis axis{"floor", linspace(-2, 3.5, 9).values()};
    const ScanResult result = scan(graph, {axis}, {{}, true});
    graph.parameters().fix("floor");
    for (Index i = 0; i < 9; ++i) {
      graph.parameters().set("floor", axis.values[i]);
      CHECK_THAT(result.objective[i], WithinAbs(fit(graph).minimum, 1e-4));
    }
  }
}

TEST_CASE("a profile stays right where the best fit's Hessian is far off", "[inference]") {
  // The amplitude changes by orders of magnitude along the grid. Both others enter linearly.
  const Index idle = GENERATE(1, 30);
  Random random(73);
  const HostArray x = linspace(100, 160, 20);
  const HostArray y = tabulate({20}, [&](Index i) {
    return 300 * std::exp(-0.05 * (x[i] - 100)) + 50 + random.uniform(-9, 9);
  });
  Graph graph;
  graph.input("x", x);
  graph.parameter("amplitude", 4e4);
  graph.parameter("slope", 0.05);
  graph.parameter("floor", 50);
  graph.parameter("others", {idle}, std::vector(idle, ParameterSettings{.sigma = 1}));
  graph.minimize(
      chi2(formula(graph, "amplitude * exp(-slope * x) + floor"), graph.constant(y), 2500.0));
  const GridAxis axis{"slope", linspace(0.02, 0.16, 8).values()};
  const HostArray exact = tabulate({8}, [&](Index point) {
    const HostArray f =
        tabulate({20}, [&](Index i) { return std::exp(-axis.values[point] * x[i]); });
    const auto moment = [](const HostArray& a, const HostArray& b) {
      return std::inner_product(a.data(), a.data() + 20, b.data(), 0.0) -
             std::reduce(a.data(), a.data() + 20) * std::reduce(b.data(), b.data() + 20) / 20;
    };
    return (moment(y, y) - moment(f, y) * moment(f, y) / moment(f, f)) / 2500;
  });
  check_close(scan(graph, {axis}, {{}, true}).objective, exact, 1e-4);
  const IntervalResult result = interval(graph, {{"slope", {0.1, 0.12}}}, {{{}, 1, 300}});
  for (const Index point : {0, 1})
    CHECK_THAT(result.p_value[point],
               WithinAbs(std::erfc(std::sqrt(result.statistic[point] / 2)), 0.1));
}

TEST_CASE("among rival minima, a toy's best fit is the global one", "[inference]") {
  // A weak wave of unknown frequency in unit noise. A naive construction on a fine grid follows.
  constexpr Index bins = 30, count = 400;
  std::mt19937_64 engine(79);
  const auto noise = [&] {
    return tabulate({bins}, [&](Index) { return std::normal_distribution()(engine); });
  };
  const auto wave = [](double frequency, Index i) {
    return 0.3 * std::sin(frequency * static_cast<double>(i));
  };
  const HostArray real = noise();
  Graph graph;
  graph.input("i", linspace(0, bins - 1, bins));
  graph.parameter("frequency", {.value = 1, .min = 0.5, .max = 2.5});
  graph.minimize(chi2(formula(graph, "0.3 * sin(frequency * i)"), graph.constant(real), 1.0));
  const GridAxis axis{"frequency", linspace(0.5, 2.5, 41).values()};
  const IntervalResult result = interval(graph, {axis}, {{{}, 2, count}});
  CHECK(result.starts == 41);

  const auto statistic = [&](const HostArray& data, double frequency) {
    const auto at = [&](double f) {
      double sum = 0;
      for (Index i = 0; i < bins; ++i) sum += std::pow(data[i] - wave(f, i), 2);
      return sum;
    };
    double lowest = infinity;
    for (int k = 0; k <= 200; ++k) lowest = std::min(lowest, at(0.5 + k / 100.0));
    return at(frequency) - lowest;
  };
  for (const Index point : {3, 20, 33}) {
    const double frequency = axis.values[point], observed = statistic(real, frequency);
    double p = 0;
    for (Index toy = 0; toy < count; ++toy) {
      HostArray data = noise();
      for (Index i = 0; i < bins; ++i) data[i] += wave(frequency, i);
      p += statistic(data, frequency) >= observed ? 1.0 / count : 0;
    }
    CHECK_THAT(result.p_value[point], WithinAbs(p, 4 * std::sqrt(2 * p * (1 - p) / count) + 0.02));
  }
}

TEST_CASE("a scan counts its invalid points, and a bad grid is refused", "[inference]") {
  Graph graph;
  graph.parameter("all", {2}, {{.value = 1}, {.value = 1, .fixed = true}});
  graph.minimize(poisson(graph.parameter("mu", {.value = 1, .max = 9}), graph.constant(2.0)));
  for (const bool profile : {false, true}) {
    const ScanResult result = scan(graph, {{"mu", {-1, 2, 0}}}, {{}, profile});
    CHECK(result.failed == 2);
    CHECK_THAT(result.objective[1], WithinRel(4 - 2 * std::log(2), 1e-13));
  }
  CHECK_THROWS_WITH(scan(graph, {{"mu", {10}}}), ContainsSubstring("outside its limits"));
  CHECK_THROWS_WITH(scan(graph, {{"all", {1}}}), ContainsSubstring("such as 'all[0]'"));
  CHECK_THROWS_WITH(scan(graph, {{"mu", {1}}, {"mu", {2}}}), ContainsSubstring("scanned twice"));
  CHECK_THROWS_WITH(interval(graph, {{"all[1]", {1}}}, {}), ContainsSubstring("is fixed"));
  CHECK_THROWS_WITH(interval(graph, {{"mu", {1, 2}}}, {{.count = 1 << 30}}),
                    ContainsSubstring("too many"));
}

}  // namespace knode::test
