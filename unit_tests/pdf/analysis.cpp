// Weights, sWeights, projections and simultaneous fits.

#include "pdf/peak_and_slope.hpp"

#include <knode/core/activity.hpp>
#include <knode/inference/toys.hpp>

#include <numbers>

namespace knode::test {

TEST_CASE("sWeights add up to the yields and to 1, and unfold another observable", "[pdf]") {
  Graph graph;
  Model model = peak_and_slope(graph);
  const GeneratedEvents events = generate(graph, model, 30000, 1);
  model.observables.pop_back();
  model.species[0].factors.pop_back();
  const std::vector<SubRange> ranges =
      GENERATE(std::vector<SubRange>(), std::vector<SubRange>{{{"x", {2, 9}}}});
  const UnbinnedLikelihood likelihood(
      graph, model, {.columns = {{"x", events.columns.at("x")}}, .ranges = ranges});
  graph.minimize(likelihood.nll());
  const Value sweights = likelihood.sweights();
  const Projection projection = likelihood.project("x", 20);
  Evaluator evaluator(graph, options_for_fitting(graph));
  REQUIRE(fit(evaluator, {.minimizer = {.tolerance = 1e-12}}).converged);

  const HostArray w = evaluator.read(sweights), species = evaluator.read(projection.species);
  const HostArray x = evaluator.read(events.columns.at("x")),
                  t = evaluator.read(events.columns.at("t"));
  REQUIRE(w.shape() == Shape{30000, 2});
  const auto inside = [&](Index i) {
    return ranges.empty() || (x[i] >= 2 && x[i] <= 9) ? 1.0 : 0.0;
  };
  check_close(tabulate({30000}, [&](Index i) { return w[2 * i] + w[2 * i + 1]; }),
              tabulate({30000}, inside), 1e-6);
  const double signal = total(tabulate({30000}, [&](Index i) { return w[2 * i]; }));
  CHECK_THAT(signal, WithinRel(total(tabulate({20}, [&](Index b) { return species[b]; })), 1e-6));
  const double mean_time =
      total(tabulate({30000}, [&](Index i) { return w[2 * i] * t[i]; })) / signal;
  CHECK_THAT(mean_time, WithinAbs(1 - 4 / std::expm1(4), 0.05));
}

TEST_CASE("projections hold the fitted events and what the model expects of them", "[pdf]") {
  Graph graph;
  Model model = peak_and_slope(graph);
  model.extended = GENERATE(true, false);
  Random random(2);
  const HostArray x = random.array({2500}, -1, 11), t = random.array({2500}, 0, 4),
                  w = random.array({2500}, -1, 3);
  graph.input("x", x), graph.input("t", t);
  const Projection p =
      UnbinnedLikelihood(graph, model, {.weights = graph.constant(w), .ranges = {{{"x", {5, 10}}}}})
          .project("t", 4);

  HostArray sums = HostArray::zeros({4}), squares = sums;
  for (Index i = 0; i < x.size(); ++i) {
    if (x[i] < 5 || x[i] > 10) continue;
    sums[static_cast<Index>(t[i])] += w[i];
    squares[static_cast<Index>(t[i])] += w[i] * w[i];
  }
  check_close(evaluate(p.edges), {0, 1, 2, 3, 4});
  check_close(evaluate(p.data), sums);
  check_close(evaluate(p.errors), tabulate({4}, [&](Index b) { return std::sqrt(squares[b]); }));
  const double others = 2000 * (std::exp(-0.5) - std::exp(-1)) / (1 - std::exp(-1));
  const double scale = model.extended ? 1 : total(sums) / (500 + others);
  const HostArray expected = tabulate({2, 4}, [&](Index i) {
    return scale * (i < 4 ? 500 * std::exp(-i) * std::expm1(-1) / std::expm1(-4) : others / 4);
  });
  check_close(evaluate(p.species), expected);
  check_close(evaluate(p.model),
              tabulate({4}, [&](Index b) { return expected[b] + expected[4 + b]; }));
}

TEST_CASE("a fit that is not extended finds the same fraction and shapes", "[pdf]") {
  Graph extended, plain;
  const Model whole = peak_and_slope(extended);
  const EventData events{.columns = generate(extended, whole, 3000, 3).columns};
  extended.minimize(unbinned_nll(extended, whole, events));
  const FitResult expected = fit(extended);

  for (const auto& [name, column] : events.columns) plain.input(name, evaluate(column));
  const Value mean = plain.parameter("mean", 4.8), slope = plain.parameter("slope", 0);
  Model model = whole;
  model.extended = false;
  model.species[0].yield = plain.parameter("fraction", {0.5, 0, 1});
  model.species[0].factors[0].settings["mean"] = mean;
  model.species[1] = {.factors = {{"exponential", "x", {{"slope", slope}}}}};
  plain.minimize(unbinned_nll(plain, model));
  const FitResult result = fit(plain);
  CHECK_THAT(result.value("fraction"), WithinRel(expected.value("signal") / 3000, 1e-4));
  CHECK_THAT(result.value("mean"), WithinAbs(expected.value("mean"), 1e-4));
  CHECK_THAT(result.error("slope"), WithinRel(expected.error("slope"), 1e-3));

  plain.minimize(unbinned_nll(
      plain, model, {.weights = plain["t"], .ranges = {{{"x", {0, 4.5}}}, {{"x", {6, 9}}}}}));
  check_gradient(plain);
}

TEST_CASE("unbinned and binned terms and constraints are fitted together", "[pdf]") {
  // Three measurements of one mean: 4 events of width 1, 2 of width 2, and 0.7 +- 0.5.
  Graph graph;
  const Value mean = graph.parameter("mean", 0);
  const Value shifted = formula(graph, "mean + 10");
  const auto add = [&](const HostArray& x, const Value& centre, double sigma) {
    const Model model{{{"x", {-50, 50}}},
                      {{.factors = {{"gauss", "x", {{"mean", centre}, {"sigma", sigma}}}}}},
                      false};
    graph.minimize(unbinned_nll(graph, model, {.columns = {{"x", graph.constant(x)}}}));
  };
  add({0.1, 1.3, -0.4, 2}, mean, 1);
  add({12, 9}, shifted, 2);
  graph.minimize(chi2(mean, graph.constant(0.7), 0.25));
  const FitResult result = fit(graph);
  CHECK_THAT(result.value("mean"), WithinAbs((3 + 0.25 + 2.8) / 8.5, 1e-3));
  CHECK_THAT(result.error("mean"), WithinRel(1 / std::sqrt(8.5), 1e-4));
}

TEST_CASE("errors are right for weights that depend on the observable", "[pdf]") {
  // For a Gaussian's mean with a constraint, the estimate is linear in the events, and its variance
  // is (sum w^2 (x - mean)^2 + 1 / sigma^2) / (sum w + 1 / sigma^2)^2.
  const HostArray x = Random(4).array({3000}, -2, 2);
  const HostArray w = tabulate({3000}, [&](Index i) { return 0.05 * x[i] * x[i] - 0.01; });
  Graph graph(Split::parse(GENERATE("1", "1+1")));
  const Value mean = graph.parameter("mean", {.value = 0.1, .sigma = 0.2});
  graph.input("x", x);
  const Model model{
      {{"x", {-30, 30}}}, {{.factors = {{"gauss", "x", {{"mean", mean}, {"sigma", 1}}}}}}, false};
  graph.minimize(unbinned_nll(graph, model, {.weights = graph.constant(w)}));
  for (const FitMethod method : available_methods()) {
    const FitResult result = fit(graph, {.minos = {"mean"}, .method = method});
    const double spread = total(tabulate(
        {3000}, [&](Index i) { return std::pow(w[i] * (x[i] - result.value("mean")), 2); }));
    const double error = std::sqrt(spread + 25) / (total(w) + 25);
    CHECK_THAT(result.error("mean"), WithinRel(error, 1e-4));
    CHECK_THAT(result.minos.at("mean").upper.offset, WithinRel(error, 5e-3));
  }
}

TEST_CASE("corrected errors match the scatter of fits of weighted toys", "[pdf]") {
  constexpr int toys = 150;
  Graph source, graph;
  const EventData pool{.columns =
                           generate(source, peak_and_slope(source), Index{toys} * 500, 8).columns};
  const HostArray all_x = evaluate(pool.columns.at("x")), all_t = evaluate(pool.columns.at("t"));
  Model model = peak_and_slope(graph);
  model.extended = false;
  model.species[0].yield = graph.parameter("fraction", {1.0 / 3, 0, 1});
  model.species[1].yield.reset();
  const Value x = graph.input("x", HostArray::zeros({500})),
              t = graph.input("t", HostArray::zeros({500}));
  const Value w = graph.input("w", HostArray::zeros({500}));
  graph.minimize(unbinned_nll(graph, model, {.weights = w}));
  Evaluator evaluator(
      graph, {.gradient = true, .varying = {{graph["fraction"], graph["mean"], graph["slope"]}}});

  Random random(1);
  const std::vector<double> truth = evaluator.point();
  std::vector<double> squared_pulls(3);
  for (int toy = 0; toy < toys; ++toy) {
    // An efficiency that rises with x, and is made up for by the weights.
    const HostArray xs = tabulate({500}, [&](Index i) { return all_x[500 * toy + i]; });
    evaluator.set(x, xs);
    evaluator.set(t, tabulate({500}, [&](Index i) { return all_t[500 * toy + i]; }));
    evaluator.set(w, tabulate({500}, [&](Index i) {
                    const double efficiency = 0.1 + 0.06 * xs[i];
                    return random.uniform(0, 1) < efficiency ? 1 / efficiency : 0;
                  }));
    evaluator.set_points(truth);
    const FitResult result = fit(evaluator);
    REQUIRE(result.converged);
    for (int v = 0; v < 3; ++v)
      squared_pulls[v] += std::pow((result.values[v] - truth[v]) / result.errors[v], 2);
  }
  for (const double sum : squared_pulls) CHECK_THAT(std::sqrt(sum / toys), WithinAbs(1, 0.2));
}

TEST_CASE("a gradient is one pass over the events, with the bits of the value alone", "[pdf]") {
  Graph graph;
  const Model model = peak_and_slope(graph);
  graph.minimize(unbinned_nll(graph, model, {.columns = generate(graph, model, 5000, 1).columns}));
  Evaluator evaluator(graph, {.gradient = true});
  evaluator.gradient();
  evaluator.set("mean", 5.1);
  const double value = evaluator.objective().objective[0];
  const Activity activity(true);
  CHECK(evaluator.gradient().objective[0] == value);
  CHECK(std::ranges::count(activity.events(), "knode::pdf::sweep", &Event::label) == 1);
  CHECK(activity.count(Event::Kind::download) == 1);
  CHECK(activity.count(Event::Kind::allocation) == 0);
}

TEST_CASE("each entry of a batch can have its own events, also on the host's share", "[pdf]") {
  Graph graph(Split::parse(GENERATE("1", "2+1", "0+1")));
  const Model model = peak_and_slope(graph);
  Random random(3);
  const std::array xs{random.array({3500}, 0, 11), random.array({3500}, 0, 10)};
  const Value x = graph.input("x", xs[0]);
  graph.input("t", random.array({3500}, 0, 4));
  graph.minimize(unbinned_nll(graph, model));
  Evaluator both(graph, {.batch = 2, .gradient = true, .varying = {{x, graph["mean"]}}});
  both.gradient();
  both.set(x, xs[1], 1);
  Evaluator one(graph, {.gradient = true, .varying = {{graph["mean"]}}});
  for (Index entry = 0; entry < 2; ++entry) {
    one.set(x, xs[entry]);
    CHECK(one.gradient().objective[0] == both.gradient().objective[entry]);
    CHECK(one.gradient().gradient[0] == both.gradient().gradient[entry]);
  }
  CHECK(both.gradient().objective[0] != both.gradient().objective[1]);
}

TEST_CASE("models up to the largest are evaluated", "[pdf]") {
  const auto [observables, species] =
      GENERATE(std::pair{12, 24}, std::pair{3, 15}, std::pair{2, 7});
  constexpr Index size = 700;
  Graph graph;
  Random random(5);
  Model model{.species = std::vector<Species>(species)};
  std::vector<HostArray> x;
  for (int o = 0; o < observables; ++o) {
    model.observables.push_back({text("x", o), {0, 1}});
    graph.input(text("x", o), x.emplace_back(random.array({size}, 0, 1)));
  }
  HostArray density = HostArray::zeros({size});
  for (int j = 0; j < species; ++j) {
    model.species[j].yield = graph.parameter(text("n", j), 30);
    std::vector<double> term(size, 30);
    for (int o = 0; o < observables; ++o) {
      const double slope = random.uniform(0.2, 1);
      model.species[j].factors.push_back(
          {"exponential", text("x", o), {{"slope", graph.parameter(text("k", j, "_", o), slope)}}});
      for (Index i = 0; i < size; ++i)
        term[i] *= slope * std::exp(slope * x[o][i]) / std::expm1(slope);
    }
    for (Index i = 0; i < size; ++i) density[i] += term[i];
  }
  const Value nll = unbinned_nll(graph, model);
  graph.minimize(nll);
  check_close(
      evaluate(nll),
      30.0 * species - total(tabulate({size}, [&](Index i) { return std::log(density[i]); })));
  check_gradient(graph);
}

TEST_CASE("millions of events, with a few in far tails, add up to the closed form", "[pdf]") {
  // More than the shortest chunks can take, and no multiple of any block.
  constexpr Index size = 17'000'001;
  HostArray x = linspace(-2, 3, size);
  for (const Index row : {700, 9'000'300, 17'000'000}) x[row] = 45;
  x[5000] = 60;
  long double sum = 0, squares = 0;
  for (Index i = 0; i < size; ++i) {
    if (x[i] <= 50) sum += x[i], squares += x[i] * x[i];
  }
  Graph graph;
  graph.input("x", std::move(x));
  const Factor gauss{
      "gauss", "x", {{"mean", graph.parameter("mean", 0)}, {"sigma", graph.parameter("sigma", 1)}}};
  graph.minimize(unbinned_nll(graph, {{{"x", {-50, 50}}}, {{.factors = {gauss}}}, false}));
  Evaluator evaluator(graph, {.gradient = true});
  const double value = evaluator.objective().objective[0];
  check_close(value, static_cast<double>(squares) + (size - 1) * std::log(2 * std::numbers::pi));
  CHECK(evaluator.gradient().objective[0] == value);
  check_close(evaluator.gradient().gradient,
              {static_cast<double>(-2 * sum), static_cast<double>(2 * (size - 1 - squares))});
}

TEST_CASE("a model takes hundreds of parameters", "[pdf]") {
  constexpr Index bins = 250;
  Graph graph;
  Operands contents;
  for (Index b = 0; b < bins; ++b)
    contents.items.emplace_back(graph.parameter(text("c", b), 1.0 + b));
  graph.input("x", {0.5, 7.5, 7.9, 249.5});
  graph.minimize(unbinned_nll(
      graph,
      {{{"x", {0, bins}}}, {{.factors = {{"template", "x", {{"contents", contents}}}}}}, false}));
  check_close(
      Evaluator(graph, {.gradient = true}).gradient().gradient, tabulate({bins}, [](Index b) {
        return 2 * (4 / (bins * (bins + 1) / 2.0) - (b == 7 ? 2 : b == 0 || b == 249) / (1.0 + b));
      }));
}

}  // namespace knode::test
