// General densities in C++. The tests of the Python package compare each shape with exact values.

#include "support/support.hpp"

#include <knode/density/detail/shape.hpp>
#include <knode/expression/amplitudes.hpp>
#include <knode/inference/toys.hpp>

#include <complex>
#include <numbers>

namespace knode::test {
namespace {

double sum_of(const Value& array) { return evaluate(sum_all(array))[0]; }

Factor formula_of(std::vector<std::string> observables, const Value& expression) {
  return {.pdf = "formula",
          .settings = {{"formula", expression}},
          .observables = std::move(observables)};
}

}  // namespace

TEST_CASE("every shape of a general density has a row in the manual", "[pdf]") {
  const std::string manual = read_file("docs/shapes.md");
  for (auto kind : detail::density::shape_kinds()) {
    kind.keys.insert(kind.keys.end(), kind.optional_keys.begin(), kind.optional_keys.end());
    check_row(manual, kind.name, kind.keys);
  }
}

TEST_CASE("a formula of two observables and a tag has its closed likelihood", "[pdf]") {
  Random random(1);
  constexpr Index size = 700;
  const HostArray x = random.array({size}, 0, 1), y = random.array({size}, 0, 2.2);
  const HostArray q = tabulate({size}, [](Index i) { return i % 3 == 0 ? -1 : 1; });
  const HostArray w = GENERATE(false, true) ? random.array({size}) : HostArray(1);
  Graph graph;
  const Value a = graph.parameter("a", 0.3), b = graph.parameter("b", 0.2);
  const Value density = 1 + a * symbol(graph, "x") * symbol(graph, "y") + b * symbol(graph, "q");
  const Model model{.observables = {{"x", {0, 1}}, {"y", {0, 2}}, {"q"}},
                    .species = {{{}, {formula_of({"x", "y", "q"}, density)}}},
                    .extended = false,
                    .categories = {{"q", {-1, 1}}}};
  graph.input("x", x), graph.input("y", y), graph.input("q", q);
  const UnbinnedLikelihood likelihood(graph, model,
                                      {.weights = w.size() > 1 ? graph.constant(w) : Value()});
  double nll = 0, count = 0;
  for (Index i = 0; i < size; ++i) {
    const double weight = y[i] <= 2 ? w[i % w.size()] : 0;
    nll -= weight * std::log((1 + 0.3 * x[i] * y[i] + 0.2 * q[i]) / (2 * (2 + 0.3)));
    count += weight;
  }
  graph.minimize(likelihood.nll());
  CHECK_THAT(Evaluator(graph).objective().objective[0], WithinRel(2 * nll, 1e-13));
  check_gradient(graph);
  const Projection map = likelihood.project_slice({{"x", "y"}, {4, 3}, {{"q", {1, 1}}}});
  CHECK(map.model.shape() == Shape{4, 3});
  CHECK_THAT(sum_of(map.model), WithinRel(count * (2 + 0.3 + 0.4) / (2 * 2.3), 1e-10));
}

TEST_CASE("a convolution of two Gaussians is a Gaussian, also with a width for each event",
          "[pdf]") {
  const bool is_conditional = GENERATE(false, true);
  Random random(2);
  Graph graph;
  graph.input("x", random.array({40}, 1, 4));
  graph.input("e", random.array({40}));
  const Value mean = graph.parameter("mean", 2.3), sigma = graph.parameter("sigma", 0.4);
  const Value blur = is_conditional ? sigma * symbol(graph, "e") : sigma;
  const auto nll_of = [&](const Factor& factor) {
    return unbinned_nll(graph, {.observables = {{"x", {0, 5}}, {"e", {0, 2}}},
                                .species = {{40.0, {factor}}},
                                .conditional = {"e"}});
  };
  const Value smeared = nll_of({.pdf = "convolution",
                                .of = "x",
                                .components = {{"gauss", "", {{"mean", mean}, {"sigma", 0.3}}},
                                               {"gauss", "", {{"mean", 0}, {"sigma", blur}}}}});
  check_close(evaluate(smeared),
              evaluate(nll_of({"gauss", "x", {{"mean", mean}, {"sigma", hypot(blur, 0.3)}}})),
              1e-6);
  graph.minimize(smeared);
  check_gradient(graph, 1e-4);
}

TEST_CASE("toys and Asimov data of a decay with an error for each event have the true lifetime",
          "[pdf]") {
  Graph graph;
  const Value tau = graph.parameter("tau", {.value = 1.5, .min = 0.1});
  const Factor decay{"decay", "t", {{"lifetime", tau}, {"sigma", symbol(graph, "e")}}};
  const Factor acceptance{"acceptance", "t", {{"knots", {-1, 1, 8}}, {"values", {0.2, 1, 0.9}}}};
  const Model model{.observables = {{"t", {-1, 8}}, {"e", {0, 1}}},
                    .species = {{{}, {decay, acceptance}}},
                    .extended = false,
                    .conditional = {"e"}};
  const Value errors = graph.constant(Random(3).array({50}, 0.1, 0.5));
  graph.minimize(unbinned_nll(
      graph, model, {.columns = generate_given(graph, model, {{"e", errors}}, 400, 1).columns}));
  const ToyResult expected = toys(graph, {.count = 1, .kind = ToyKind::asimov});
  check_close(expected.values, {{1, 1}, {1.5}}, 1e-4);
  constexpr Index count = 25;
  const std::vector<double> found = toys(graph, {.count = count}).values.values();
  CHECK_THAT(std::accumulate(found.begin(), found.end(), 0.0) / count,
             WithinAbs(1.5, 4 * expected.errors[0] / std::sqrt(count)));
}

TEST_CASE("complex expressions follow std::complex, and have derivatives", "[pdf]") {
  using Complex = std::complex<double>;
  Graph graph;
  const std::vector<Value> inputs{graph.parameter("x", -0.7), graph.parameter("y", 0.4)};
  const auto [x, y] = Expression::inputs<2>();
  const ComplexExpression z{x, y}, all = sqrt(z) * exp(z) / (2 - log(z)) + pow(z, conj(z));
  const Complex c(-0.7, 0.4),
      expected = std::sqrt(c) * std::exp(c) / (2.0 - std::log(c)) + std::pow(c, std::conj(c));
  check_close(evaluate(elementwise("real", inputs, all.real)), expected.real());
  check_close(evaluate(elementwise("imag", inputs, all.imag)), expected.imag());
  // On the axes, Faddeeva's function is known from exp and erfc.
  check_close(evaluate(elementwise("real", inputs, wofz({x, 0}).real)), std::exp(-0.49));
  check_close(evaluate(elementwise("real", inputs, wofz({0, x}).real)),
              std::exp(0.49) * std::erfc(-0.7));
  check_close(evaluate(erfcx(inputs[1])), std::exp(0.16) * std::erfc(0.4));
  graph.minimize(elementwise("all", inputs, norm(wofz(z) + wofz(conj(z)) * all) + erfcx(x)));
  check_gradient(graph);
}

TEST_CASE("the fit fractions of orthogonal amplitudes are their shares of the integral", "[pdf]") {
  Graph graph;
  const Value size = graph.parameter("size", 2), phi = symbol(graph, "phi");
  const Model circle{.observables = {{"phi", {0, 2 * std::numbers::pi}}}};
  const Value fractions =
      fit_fractions(graph, circle, {{1.0, 0.0}, {size * cos(phi), size * sin(phi)}});
  check_close(evaluate(fractions), {0.2, 0.8});

  // At its pole, a Breit-Wigner is i / (mass width).
  const ComplexExpression line =
      amplitude::relativistic_breit_wigner(Expression::input(0) * 2, 2, 0.1, 0.3, 0.5, 2, 1.5);
  check_close(evaluate(elementwise("line", {size}, line.imag)), 5);
}

}  // namespace knode::test
