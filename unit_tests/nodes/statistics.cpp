#include "support/support.hpp"

namespace knode::test {
namespace {

double poisson_of(const HostArray& mu, const HostArray& n, PoissonForm form = PoissonForm::full) {
  Graph graph;
  return evaluate(poisson(graph.constant(mu), graph.constant(n), form).named("stat"))[0];
}

template <class Kind>
double chi2_of(const HostArray& mu, const HostArray& n, Kind variance) {
  Graph graph;
  return evaluate(chi2(graph.constant(mu), graph.constant(n), variance))[0];
}

}  // namespace

TEST_CASE("poisson has the known values", "[nodes]") {
  CHECK_THAT(poisson_of({1.5, 2, 4}, {1, 0, 6}), WithinAbs(10.712039874365, 1e-12));
  CHECK_THAT(poisson_of({1.5, 2, 4}, {1, 0, 6}, PoissonForm::ratio),
             WithinAbs(5.054651081082, 1e-12));
  CHECK(poisson_of(0, 0) == 0);
  CHECK_THAT(poisson_of(1, 0), WithinAbs(2, 1e-15));
  CHECK_THAT(poisson_of(1, 1), WithinAbs(2, 1e-15));
  // By Stirling's series, 2 (n - n ln n + ln n!) is ln(2 pi n) + 1 / (6 n) - 1 / (180 n^3).
  CHECK_THAT(poisson_of(1000, 1000), WithinAbs(8.745799012052593, 1e-12));
  CHECK_THAT(poisson_of(1e12, 1e12), WithinAbs(29.46889818233806, 1e-12));
  // 2 n (d - ln(1 + d)) = n (d^2 - 2 d^3 / 3 + ...) with d = 3e-7.
  CHECK_THAT(poisson_of(1e14 + 3e7, 1e14, PoissonForm::ratio), WithinAbs(9 - 1.8e-6, 1e-7));
}

TEST_CASE("poisson's derivative at mu = n = 0 is 2", "[nodes]") {
  Graph graph;
  graph.minimize(poisson(graph.parameter("mu", 0), graph.constant(0),
                         GENERATE(PoissonForm::full, PoissonForm::ratio)));
  CHECK(Evaluator(graph, {.gradient = true}).gradient().gradient == std::vector{2.0});
}

TEST_CASE("an invalid Poisson bin is named with its node", "[nodes]") {
  CHECK_THROWS_WITH(poisson_of({1, 0}, {1, 1}),
                    "node 'stat' (poisson): bin 1: the expectation is 0 but the count is not");
  for (const double n : {0, 2, -2}) {
    CHECK_THROWS_WITH(poisson_of({1, 1, -1}, {1, 1, n}),
                      "node 'stat' (poisson): bin 2: the expectation is negative");
  }
  CHECK_THROWS_WITH(poisson_of({1, 1}, {-1, 1}), ContainsSubstring("bin 0: the count is negative"));
  CHECK_THROWS_WITH(poisson_of({1, not_a_number}, {1, 0}),
                    ContainsSubstring("bin 1") && ContainsSubstring("not finite"));
  CHECK_THROWS_WITH(poisson_of({1, 2}, {1, 2, 3}), ContainsSubstring("[2] but the data [3]"));
}

TEST_CASE("statistics match naive sums at awkward sizes", "[nodes]") {
  const Index size = GENERATE(0, 1, 257, 2048, 2049, 100003);
  Random random(size);
  const HostArray mu = random.array({size}, 1, 200),
                  n = tabulate({size}, [&](Index) { return random.integer(1, 200); });
  const auto total = [&](const std::function<long double(long double, long double)>& term) {
    long double sum = 0;
    for (Index i = 0; i < size; ++i) sum += term(mu[i], n[i]);
    return WithinAbs(static_cast<double>(sum), 1e-13 * static_cast<double>(1 + sum));
  };
  CHECK_THAT(poisson_of(mu, n),
             total([](auto m, auto k) { return 2 * (m - k * std::log(m) + std::lgamma(k + 1)); }));
  CHECK_THAT(poisson_of(mu, n, PoissonForm::ratio),
             total([](auto m, auto k) { return 2 * (m - k + k * std::log(k / m)); }));
  CHECK_THAT(chi2_of(mu, n, Variance::pearson),
             total([](auto m, auto k) { return (m - k) * (m - k) / m; }));
  CHECK_THAT(chi2_of(mu, n, Variance::neyman),
             total([](auto m, auto k) { return (m - k) * (m - k) / k; }));
  CHECK_THAT(chi2_of(mu, n, Variance::cnp),
             total([](auto m, auto k) { return (m - k) * (m - k) / (3 / (1 / k + 2 / m)); }));
  CHECK_THAT(chi2_of(mu, n, 4.0), total([](auto m, auto k) { return (m - k) * (m - k) / 4; }));
}

TEST_CASE("chi2 with an empty bin", "[nodes]") {
  CHECK(chi2_of({2, 4}, {0, 4}, Variance::pearson) == 2);
  CHECK_THROWS_WITH(chi2_of({2, 4}, {0, 4}, Variance::neyman),
                    ContainsSubstring("bin 0: the count is not positive"));
  CHECK(chi2_of({2, 4}, {0, 4}, Variance::cnp) == 4);
  CHECK(chi2_of(0, 0, Variance::pearson) == 0);
  CHECK_THROWS_WITH(chi2_of({2, -4}, {1, 0}, Variance::cnp),
                    ContainsSubstring("bin 1: the expectation is not positive"));
  CHECK_THROWS_WITH(chi2_of({2, 4}, {1, 4}, 0.0),
                    ContainsSubstring("bin 0: the variance is not positive"));
}

TEST_CASE("histogram follows NumPy's conventions", "[nodes]") {
  Graph graph;
  const Value edges = graph.constant({0, 1, 3, 4});
  const Value x = graph.constant({-1e-300, 0, 1, 2.9, 3, 4, 4.000001, infinity, -infinity});
  check_close(evaluate(histogram(x, edges)), {1, 2, 2}, 0);
  check_close(evaluate(histogram(x, edges, graph.constant(linspace(1, 9, 9)))), {2, 7, 11}, 0);
  check_close(evaluate(histogram(x, graph.constant({-infinity, 1, 1, infinity}))), {3, 0, 6}, 0);
  check_close(evaluate(histogram(graph.constant(HostArray::zeros({0})), edges)), {0, 0, 0}, 0);
  check_close(evaluate(bin_centers(edges)), {0.5, 2, 3.5}, 0);
  CHECK_THROWS_WITH(evaluate(histogram(graph.constant({1, not_a_number}), edges)),
                    ContainsSubstring("value 1 is NaN"));
  CHECK_THROWS_WITH(evaluate(histogram(x, graph.constant({0, 2, 1}))),
                    ContainsSubstring("edge 2 is NaN or below edge 1"));
  CHECK_THROWS_WITH(histogram(x, graph.constant(1)), ContainsSubstring("at least 2"));
  CHECK_THROWS_WITH(histogram(x, edges, edges), ContainsSubstring("[9] but the weights [4]"));
}

TEST_CASE("histogram matches a search for each value, on and off the edges", "[nodes]") {
  const Index bins = GENERATE(1, 60, 9001), size = 50021;
  Random random(bins);
  HostArray edges = linspace(0.1, 0.7, bins + 1);
  if (GENERATE(false, true))
    edges = tabulate(edges.shape(), [&](Index i) { return edges[i] * edges[i]; });
  const HostArray x = tabulate({size}, [&](Index i) {
    return i % 2 == 0 ? random.uniform(0, 1) : edges[random.integer(0, bins)];
  });
  const HostArray w = random.array({size}, -1, 2);
  HostArray counts = HostArray::zeros({bins}), sums = counts;
  for (Index i = 0; i < size; ++i) {
    if (x[i] < edges[0] || x[i] > edges[bins]) continue;
    const Index bin = std::upper_bound(edges.data(), edges.data() + bins, x[i]) - edges.data() - 1;
    counts[bin] += 1;
    sums[bin] += w[i];
  }
  Graph graph;
  check_close(evaluate(histogram(graph.constant(x), graph.constant(edges))), counts, 0);
  check_close(evaluate(histogram(graph.constant(x), graph.constant(edges), graph.constant(w))),
              sums, 1e-12);
}

}  // namespace knode::test
