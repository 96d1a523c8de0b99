// Results that would mislead are corrected, or come with a warning.

#include "support/support.hpp"

#include <knode/inference/interval.hpp>
#include <knode/inference/warnings.hpp>

namespace knode::test {
namespace {

using Warnings = std::vector<std::string>;

std::unique_ptr<io::Job> job_of(const std::string& content) {
  const Folder folder;
  return std::make_unique<io::Job>(folder.write("job.yaml", content), builtin_ops());
}

void check_one(const Warnings& warnings, const std::string& part) {
  INFO(detail::join(warnings, "\n"));
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring(part));
}

// An NLL of a mean, and a hand-written term with other data.
std::string two_samples(const std::string& nodes, const std::string& minimize) {
  return text(R"(
inputs: {x: [-1.2, 0.3, 0.4, 1.1], y: [0.1, 0.2, -0.4]}
parameters: {m: 0}
nodes:
  a:
    op: unbinned_nll
    extended: false
    observables: {x: [-20, 20]}
    species: [{factors: [{pdf: gauss, mean: m, sigma: 1}]}]
  squares: {op: formula, formula: (y - m)^2}
  b: {op: sum_axis, in: squares}
  )",
              nodes, "\nminimize: ", minimize);
}

std::string twelve_events(const std::string& species, const std::string& parameters) {
  return text("inputs: {x: [.08, .12, .15, .18, .2, .36, .38, .39, .45, .49, .56, .61]}\n",
              "parameters: {", parameters, "}\n",
              "nodes: {nll: {op: unbinned_nll, observables: {x: [0, 1]}, species: [", species,
              "]}}\n", "minimize: nll");
}

}  // namespace

TEST_CASE("the errors of a binned fit account for a histogram's weights", "[inference]") {
  const std::string statistic =
      GENERATE("poisson", "poisson, form: ratio", "chi2, variance: pearson",
               "chi2, variance: neyman", "chi2, variance: cnp");
  const auto job = job_of(
      text("parameters: {n: [30]}\nminimize: s\nnodes:\n",
           "  h: {op: histogram, in: [1, 2, 3, 4], edges: [0, 5], weights: [10, 10, 10, 10]}\n",
           "  s: {in: [n, h], op: ", statistic, "}"));
  const FitResult result = fit(job->graph());
  CHECK_THAT(result.values[0], WithinAbs(40, 0.05));
  CHECK_THAT(result.errors[0], WithinAbs(20, 0.05));
  CHECK(result.weighted);
  CHECK(result.warnings.empty());
  check_one(toys(job->graph(), {{}, 1, 3}).warnings, "toys draw plain counts");
  check_one(scan(job->graph(), {{"n[0]", {30, 40}}}).warnings, "not one standard deviation");
}

TEST_CASE("weights are followed through sums of bins", "[inference]") {
  Random random(GENERATE(1, 2, 3));
  const HostArray x = random.array({200}, 0, 8), w = random.array({200}, -0.5, 3);
  Graph graph;
  const Value edges = graph.constant(linspace(0, 8, 9)), plain = graph.constant(x);
  const Value fine = sum({histogram(plain, edges, graph.constant(w)), histogram(plain, edges)});
  const Value data = slice(rebin(fine, edges, graph.constant(linspace(0, 8, 5))), {.start = 1});
  const Value yield = graph.parameter("n", 300);
  graph.minimize(poisson(product({yield, graph.constant({0.2, 0.3, 0.5})}), data));

  // The yield is the sum of the bins, whatever the shape.
  double total = 0, variance = 0;
  for (Index i = 0; i < x.size(); ++i) {
    total += x[i] >= 2 ? w[i] + 1 : 0;
    variance += x[i] >= 2 ? w[i] * w[i] + 1 : 0;
  }
  const FitResult result = fit(graph, {.minos = {"n"}});
  CHECK_THAT(result.value("n"), WithinAbs(total, 0.1));
  CHECK_THAT(result.error("n"), WithinRel(std::sqrt(variance), 1e-3));
  const ProfileErrors& errors = result.minos.at("n");
  CHECK_THAT(errors.upper.offset - errors.lower.offset, WithinRel(2 * std::sqrt(variance), 1e-2));
}

TEST_CASE("a factor on a weighted term does not change its corrected errors", "[inference]") {
  const std::string term = GENERATE("{op: poisson, in: [n, h]}",
                                    "{op: unbinned_nll, observables: {x: [0, 5]}, weights: w, "
                                    "species: [{yield: n, factors: [{pdf: flat}]}]}");
  for (const double factor : {1.0, 0.1, 7.0}) {
    const FitResult result = fit(
        job_of(text("inputs: {x: [1, 2, 3, 4], w: [10, 10, 10, 10]}\nparameters: {n: 30}\nnodes:\n",
                    "  h: {op: histogram, in: x, edges: [0, 5], weights: w}\n  s: ", term, "\n",
                    "  scaled: {op: product, in: [s, ", factor, "]}\nminimize: scaled"))
            ->graph(),
        {.minos = {"n"}});
    CHECK_THAT(result.error("n"), WithinAbs(20, 0.05));
    // Where 2 (m - 4 + 4 ln(4 / m)) = 1, for m tens of events.
    CHECK_THAT(result.minos.at("n").upper.offset, WithinAbs(23.46, 0.1));
    CHECK(result.warnings.empty());
  }
}

TEST_CASE("weights that cannot be followed get a warning", "[inference]") {
  const auto fit_to = [](const std::string& pair) {
    return fit(
        job_of(text("parameters: {n: 1}\nminimize: s\nnodes:\n",
                    "  h: {op: histogram, in: [1, 2], edges: [0, 5], weights: [10, 10]}\n",
                    "  scaled: {op: product, in: [h, 2]}\n  model: {op: product, in: [h, n]}\n",
                    "  s: {op: poisson, in: ", pair, "}"))
            ->graph());
  };
  check_one(fit_to("[n, scaled]").warnings, "node 's' (poisson): its data come from a weighted");
  // Weights in the expectation say nothing about the data.
  const FitResult of_template = fit_to("[model, 25]");
  CHECK(of_template.warnings.empty());
  CHECK_THAT(of_template.error("n"), WithinRel(0.25, 1e-3));
}

TEST_CASE("counts in the place of the expectation get a warning", "[inference]") {
  const auto warnings_of = [](const std::string& settings) {
    return fit(job_of("parameters: {n: {value: 4, min: 1}}\nminimize: s\nnodes:\n  s: {" +
                      settings + "}")
                   ->graph())
        .warnings;
  };
  check_one(warnings_of("op: poisson, form: ratio, in: [5, n]"), "the expectation comes first");
  check_one(warnings_of("op: chi2, in: [5, n], variance: pearson"), "the expectation comes first");
  CHECK(warnings_of("op: poisson, in: [n, 5]").empty());
  CHECK(warnings_of("op: chi2, in: [5, n], variance: 2").empty());
}

TEST_CASE("a fit that ends at a negative PDF says where", "[inference]") {
  const auto warnings = [](const std::string& species,
                           const std::string& parameters = "n: 12, c: 0") {
    return fit(job_of(twelve_events(species, parameters))->graph()).warnings;
  };
  check_one(warnings("{yield: n, factors: [{pdf: chebyshev, coefficients: c}]}"),
            "node 'nll' (unbinned_nll): species 0 ('n'), chebyshev of 'x' is negative above 0.634");
  check_one(warnings("{yield: n, factors: [{pdf: polynomial, coefficients: c}]}"), "above 0.634");
  check_one(warnings("{yield: n, factors: [{pdf: formula, formula: 1 + c * x}]}"), "above 0.634");
  check_one(
      warnings("{yield: n, factors: [{pdf: formula, formula: (x - 0.7) * (x - 0.9)}]}", "n: 12"),
      "is negative from 0.7 to 0.9");
  const std::string dip =
      "{yield: n, factors: [{pdf: flat}]}, {yield: s, factors: [{pdf: gauss, mean: 1, sigma: "
      "0.1}]}";
  // The flat 12 equals the half Gaussian of 4 events at 1.398 sigma.
  check_one(warnings(dip, "n: 12, s: {value: -4, fixed: true}"),
            "the sum of the species along 'x' is negative above 0.86");
  CHECK(warnings(dip, "n: 12, s: {value: -1, fixed: true}").empty());
  CHECK(warnings("{yield: n, factors: [{pdf: chebyshev, coefficients: c}]}",
                 "n: 12, c: {value: 0, min: -1}")
            .empty());
}

TEST_CASE("an NLL that does not count twice gets a warning", "[inference]") {
  const auto fit_of = [](const std::string& node) {
    return fit(job_of(two_samples("c: " + node, "c"))->graph());
  };
  const FitResult once = fit_of("{op: formula, formula: a + 0}");
  CHECK_THAT(once.error("m"), WithinRel(std::sqrt(0.5), 1e-3));
  check_one(once.warnings, "node 'a' (unbinned_nll): this NLL counts once");
  check_one(fit_of("{op: sum, in: [a, b]}").warnings, "counts once");
  check_one(fit_of("{op: formula, formula: a / 4}").warnings, "counts 0.25 times");
  for (const char* twice :
       {"{op: formula, formula: 2 * a}", "{op: sum, in: [a, a]}",
        "{op: weighted_sum, in: [a], weights: [2]}", "{op: reshape, in: a, shape: [1]}"}) {
    const FitResult result = fit_of(twice);
    CHECK_THAT(result.error("m"), WithinRel(0.5, 1e-3));
    CHECK(result.warnings.empty());
  }
}

TEST_CASE("toys name each term whose data they do not draw", "[inference]") {
  const auto warnings = [](const std::string& nodes, const std::string& minimize) {
    return toy_warnings(job_of(two_samples(nodes, minimize))->graph());
  };
  check_one(warnings("", "[a, b]"), "node 'b' (sum_axis): its data is not drawn");
  check_one(warnings("c: {op: formula, formula: 2 * a + b}", "c"), "node 'b'");
  check_one(warnings("c: {op: formula, formula: 2 * a + (m - 1)^2}", "c"), "node 'c'");
  CHECK(warnings("c: {op: formula, formula: (m - 1)^2}", "[a, b, c]").size() == 2);
  CHECK(warnings("", "a").empty());
  // These have no data of their own, or the data of a statistic that is drawn.
  CHECK(warnings(
            "v: {op: formula, formula: 1 + m^2 + 0 * y}\n  c: {op: chi2, in: [v, y], variance: v}\n"
            "  d: {op: log_determinant, in: v}",
            "[b, c, d]")
            .empty());

  const Folder folder;
  const std::string job = folder.write("job.yaml", two_samples("", "[a, b]"));
  for (const char* command : {"toys -n 3 ", "interval --toys 3 --over m=0:1:2 -q "}) {
    CHECK_THAT(run_or_fail(text("knode ", command, "-- ", job)).err,
               ContainsSubstring("warning: ") && ContainsSubstring("job.yaml:11: node 'b'"));
  }
}

TEST_CASE("a parameter's toys do not depend on which others are free", "[inference]") {
  // The second bin and the constraint alone decide k, so equal toys give equal values.
  const auto values_of_k = [](bool fix_mu) {
    const auto job = job_of(R"(
parameters: {mu: 1, k: {value: 1, sigma: 0.1}}
nodes:
  signal: {op: formula, formula: 60 * mu}
  rest: {op: formula, formula: 50 * k}
  stat: {op: poisson, in: [signal, 60, rest, 50]}
minimize: stat)");
    job->graph().parameters().fix("mu", fix_mu);
    const ToyResult result = toys(job->graph(), {{}, 1, 200});
    const Index n = std::ssize(result.names);
    return tabulate({200}, [&](Index toy) { return result.values[toy * n + n - 1]; });
  };
  check_close(values_of_k(true), values_of_k(false), 2e-4);
}

}  // namespace knode::test
