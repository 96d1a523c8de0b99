// Generated events and Asimov data.

#include "pdf/peak_and_slope.hpp"

#include <knode/inference/toys.hpp>

#include <numbers>

namespace knode::test {

TEST_CASE("generated events depend only on the seed and on their number", "[pdf]") {
  Graph graph;
  const Model model = peak_and_slope(graph);
  const GeneratedEvents many = generate(graph, model, 30000, 5),
                        few = generate(graph, model, 100, 5);
  const GeneratedEvents other = generate(graph, model, 100, 6);
  const GeneratedEvents pure = generate(graph, model, 100, 5, {{"others", 0}, {"mean", 3}});
  Evaluator evaluator(graph);
  const HostArray x = evaluator.read(many.columns.at("x"));
  evaluator.set("mean", 7);
  check_close(evaluator.read(few.columns.at("x")), tabulate({100}, [&](Index i) { return x[i]; }),
              0);
  CHECK(evaluator.read(other.columns.at("x"))[0] != x[0]);
  CHECK_THAT(total(evaluator.read(many.species)), WithinAbs(20000, 4 * std::sqrt(30000 * 2 / 9.0)));
  CHECK(total(evaluator.read(pure.species)) == 0);
  CHECK_THAT(total(evaluator.read(pure.columns.at("x"))) / 100, WithinAbs(3, 0.2));
}

TEST_CASE("a negative yield takes events away from the other species", "[pdf]") {
  Graph graph;
  const Model model = peak_and_slope(graph);
  // The peak takes nearly all events at x = 5 and t = 0.
  constexpr Index count = 40000;
  const GeneratedEvents events = generate(graph, model, count, 3, {{"signal", -55}});
  const HostArray x = evaluate(events.columns.at("x")), t = evaluate(events.columns.at("t"));
  CHECK(total(evaluate(events.species)) == count);
  for (const auto& [low, high, end] :
       {std::array{4.5, 5.5, 0.5}, {4.5, 5.5, 4.0}, {0.0, 4.0, 1.0}}) {
    const double peak =
        (std::erf((high - 5) * std::numbers::sqrt2) - std::erf((low - 5) * std::numbers::sqrt2)) /
        2 * std::expm1(-end) / std::expm1(-4);
    const double slope = (std::exp(-0.1 * high) - std::exp(-0.1 * low)) / std::expm1(-1) * end / 4;
    const double expected = count * (2000 * slope - 55 * peak) / 1945;
    const double seen = total(tabulate({count}, [&, low = low, high = high, end = end](Index i) {
      return x[i] > low && x[i] < high && t[i] < end;
    }));
    CHECK_THAT(seen, WithinAbs(expected, 4 * std::sqrt(expected)));
  }
  // Along x alone this sum would still be positive.
  CHECK_THROWS_WITH(evaluate(generate(graph, model, 1, 1, {{"signal", -70}}).species),
                    ContainsSubstring("species 0 ('signal'): the yield is negative, and so is the "
                                      "sum of the species at 'x' = 4."));
}

TEST_CASE("Asimov data has the likelihood ratios and the errors of a fine quadrature", "[pdf]") {
  const bool extended = GENERATE(true, false), in_parts = GENERATE(false, true);
  const double signal = GENERATE(300.0, 0.0, -0.1), sigma = 0.001;
  INFO("extended " << extended << ", in parts " << in_parts << ", signal " << signal);
  Graph graph;
  graph.input("x", Random(2).array({700}, 3, 9));
  const Value s = graph.parameter("s", signal), slope = graph.parameter("slope", -0.2);
  const Value b = graph.parameter("b", {.value = 2000, .fixed = !extended});
  const Model model{{{"x", {0, 10}}},
                    {{s, {{"gauss", "x", {{"mean", 3.21}, {"sigma", sigma}}}}},
                     {b, {{"exponential", "x", {{"slope", slope}}}}}},
                    extended};
  const std::vector<SubRange> parts{{{"x", {0, 1}}}, {{"x", {2.5, 9.5}}}};
  graph.minimize(
      unbinned_nll(graph, model, {.ranges = in_parts ? parts : std::vector<SubRange>()}));

  using Function = std::function<double(double)>;
  const auto integral = [&](const Function& f) {
    return naive_integral(f, 0, in_parts ? 1 : 2.5) + naive_integral(f, 2.5, 3.2) +
           naive_integral(f, 3.2, 3.22) + naive_integral(f, 3.22, in_parts ? 9.5 : 10);
  };
  const auto density = [&](double yield, double rate) -> Function {
    const auto f = [=](double x) {
      return yield * std::exp(-0.5 * std::pow((x - 3.21) / sigma, 2)) /
                 (sigma * std::sqrt(2 * M_PI)) +
             2000 * rate * std::exp(rate * x) / std::expm1(10 * rate);
    };
    return [f, scale = extended ? 1 : 700 / integral(f)](double x) { return scale * f(x); };
  };
  const Function truth = density(signal, -0.2);
  const auto ratio = [&](double yield, double rate) {
    return 2 * integral([&, other = density(yield, rate)](double x) {
             return other(x) - truth(x) + truth(x) * std::log(truth(x) / other(x));
           });
  };

  Asimov asimov(graph);
  CHECK(!asimov.evaluator.is_weighted());
  CHECK(asimov.pull() < 1e-6);
  const double minimum = asimov.evaluator.objective().objective[0];
  asimov.evaluator.set("s", signal + 20);
  asimov.evaluator.set("slope", -0.25);
  CHECK_THAT(asimov.evaluator.objective().objective[0] - minimum,
             WithinRel(ratio(signal + 20, -0.25), 1e-6));

  // With the others fixed, the variance is the inverse of the Fisher information.
  graph.parameters().fix("slope");
  graph.parameters().fix("b");
  const ToyResult result = toys(graph, {{}, 0, 1, ToyKind::asimov});
  const double information =
      integral([&, above = density(signal + 1e-4, -0.2), below = density(signal - 1e-4, -0.2)](
                   double x) { return std::pow((above(x) - below(x)) / 2e-4, 2) / truth(x); });
  CHECK_THAT(result.values[0], WithinAbs(signal, 1e-5));
  CHECK_THAT(result.errors[0], WithinRel(1 / std::sqrt(information), 3e-3));
  CHECK(result.warnings.empty());
}

TEST_CASE("Asimov data of several observables has the errors of closed forms", "[pdf]") {
  // Six observables need a lattice, and the others get a product of rules.
  const int observables = GENERATE(2, 3, 6);
  const bool in_part = GENERATE(false, true);
  INFO(observables << " observables, in a part " << in_part);
  Graph graph;
  Model model{.species = {{graph.parameter("n", 10000)}}};
  const Value mean = graph.parameter("mean", 0.3), sigma = graph.parameter("sigma", 0.01);
  for (int o = 0; o < observables; ++o) {
    const std::string name = text("x", o);
    graph.input(name, {0.25});
    model.observables.push_back({name, {-1, 1}});
    if (o > 0)
      model.species[0].factors.push_back({"gauss", name, {{"mean", mean}, {"sigma", sigma}}});
  }
  graph.minimize(unbinned_nll(graph, model, {.ranges = {{{"x0", {in_part ? 0.0 : -1.0, 1}}}}}));
  Asimov asimov(graph);
  asimov.evaluator.set("mean", 0.3002);
  asimov.evaluator.set("n", 9900);
  const FitResult result = fit(asimov.evaluator);
  REQUIRE(result.converged);
  CHECK(!result.weighted);
  const double seen = in_part ? 5000 : 10000, draws = seen * (observables - 1);
  const double truth[] = {10000, 0.3, 0.01};
  const double errors[] = {10000 / std::sqrt(seen), 0.01 / std::sqrt(draws),
                           0.01 / std::sqrt(2 * draws)};
  for (int p = 0; p < 3; ++p) {
    CHECK_THAT(result.values[p], WithinAbs(truth[p], 0.02 * errors[p]));
    CHECK_THAT(result.errors[p], WithinRel(errors[p], 1e-4));
  }
}

TEST_CASE("the truth is the minimum of the Asimov data of species that overlap", "[pdf]") {
  const int observables = GENERATE(2, 7);
  Graph graph;
  Model model = peak_and_slope(graph);
  for (int o = 2; o < observables; ++o) {
    const std::string name = text("y", o);
    model.observables.push_back({name, {0, 1}});
    model.species[o % 2].factors.push_back(
        {"exponential", name, {{"slope", graph.parameter(text("k", o), o - 4.5)}}});
  }
  for (const Observable& observable : model.observables) graph.input(observable.name, {0.5});
  // These are no product of intervals.
  const std::vector<SubRange> parts{{{"x", {0, 4.9}}}, {{"x", {5.2, 10}}, {"t", {1, 3}}}};
  graph.minimize(unbinned_nll(graph, model, {.ranges = parts}));
  CHECK(Asimov(graph).pull() < (observables == 2 ? 1e-7 : 0.02));
}

}  // namespace knode::test
