// What must hold for every shape, against its textbook formula and a plain quadrature.

#include "pdf/support.hpp"

#include <knode/pdf/detail/plan.hpp>

#include <numbers>

namespace knode::test {
namespace {

using P = std::vector<double>;

// A factor on [1, 5], of the parameters p0, p1, ... near these values.
struct Case {
  std::string factor;
  P typical;
  std::function<double(double x, const P& p)> naive;
};

double bell(double t) { return std::exp(-t * t / 2); }

double power_tail(double t, double alpha, double n) {
  if (t > -alpha) return bell(t);
  return std::pow(n / alpha, n) * bell(alpha) * std::pow(n / alpha - alpha - t, -n);
}

double argus(double x, double endpoint, double slope) {
  const double u = 1 - x * x / (endpoint * endpoint);
  return u > 0 ? x * std::sqrt(u) * std::exp(slope * u) : 0;
}

double smeared_line(double x, const P& p) {
  const auto term = [&](double t) {
    return bell(t) / (std::pow(x - p[2] * t - p[0], 2) + p[1] * p[1] / 4);
  };
  return naive_integral(term, -8, 8, 200);
}

double two_gaussians(double x, double share, double mean, double first, double second) {
  const auto normal = [&](double sigma) {
    const double unit = sigma * std::numbers::sqrt2;
    return bell((x - mean) / sigma) / sigma /
           (std::erf((5 - mean) / unit) - std::erf((1 - mean) / unit));
  };
  return share * normal(first) + (1 - share) * normal(second);
}

// clang-format off
const std::vector<Case> cases{
    {"pdf: gauss, mean: p0, sigma: p1", {2.5, 0.7}, [](double x, const P& p) { return bell((x - p[0]) / p[1]); }},
    {"pdf: gauss, mean: p0, sigma: p1", {9, 1.5}, [](double x, const P& p) { return bell((x - p[0]) / p[1]); }},
    {"pdf: bifurcated_gauss, mean: p0, sigma_left: p1, sigma_right: p2", {3, 0.5, 1.2},
     [](double x, const P& p) { return bell((x - p[0]) / (x < p[0] ? p[1] : p[2])); }},
    {"pdf: exponential, slope: p0", {-0.8}, [](double x, const P& p) { return std::exp(p[0] * x); }},
    {"pdf: exponential, slope: p0", {1e-4}, [](double x, const P& p) { return std::exp(p[0] * x); }},
    {"pdf: breit_wigner, mean: p0, width: p1", {2.8, 0.6},
     [](double x, const P& p) { return 1 / (std::pow(x - p[0], 2) + p[1] * p[1] / 4); }},
    {"pdf: argus, endpoint: p0, slope: p1", {6, -8}, [](double x, const P& p) { return argus(x, p[0], p[1]); }},
    {"pdf: argus, endpoint: p0, slope: p1", {6, -0.5}, [](double x, const P& p) { return argus(x, p[0], p[1]); }},
    {"pdf: argus, endpoint: p0, slope: p1", {6, 3}, [](double x, const P& p) { return argus(x, p[0], p[1]); }},
    {"pdf: argus, endpoint: p0, slope: p1", {9, 50}, [](double x, const P& p) { return argus(x, p[0], p[1]); }},
    {"pdf: crystal_ball, mean: p0, sigma: p1, alpha: p2, n: p3", {3.5, 0.5, 1.2, 3},
     [](double x, const P& p) { return power_tail((x - p[0]) / p[1], p[2], p[3]); }},
    {"pdf: crystal_ball, mean: p0, sigma: p1, alpha: p2, n: 1", {2, 0.5, -0.8},
     [](double x, const P& p) { return power_tail((p[0] - x) / p[1], -p[2], 1); }},
    {"pdf: crystal_ball, mean: p0, sigma: p1, alpha: p2, n: p3", {7, 0.5, 1.2, 0.6},
     [](double x, const P& p) { return power_tail((x - p[0]) / p[1], p[2], p[3]); }},
    {"pdf: double_crystal_ball, mean: p0, sigma: p1, alpha_left: p2, n_left: p3, alpha_right: p4, n_right: p5",
     {3, 0.4, 1, 2.5, 1.7, 6}, [](double x, const P& p) {
       const double t = (x - p[0]) / p[1];
       return t < 0 ? power_tail(t, p[2], p[3]) : power_tail(-t, p[4], p[5]);
     }},
    {"pdf: voigt, mean: p0, width: p1, sigma: p2", {3, 0.5, 0.3}, smeared_line},
    {"pdf: voigt, mean: p0, width: p1, sigma: p2", {2, 1, 0.04}, smeared_line},
    {"pdf: flat", {}, [](double, const P&) { return 1; }},
    {"pdf: polynomial, coefficients: [p0, -0.1, p1]", {0.4, 0.03},
     [](double x, const P& p) { return 1 + p[0] * x - 0.1 * x * x + p[1] * x * x * x; }},
    {"pdf: chebyshev, coefficients: [p0, p1, p2]", {0.3, -0.25, 0.2}, [](double x, const P& p) {
       const double angle = std::acos((x - 3) / 2);
       return 1 + p[0] * std::cos(angle) + p[1] * std::cos(2 * angle) + p[2] * std::cos(3 * angle);
     }},
    {"pdf: template, contents: [p0, 4, p1], edges: [0, 2, 2.5, 6]", {3, 7},
     [](double x, const P& p) { return x < 2 ? p[0] / 2 : x < 2.5 ? 8 : p[1] / 3.5; }},
    {"pdf: template, contents: [1, p0]", {3}, [](double x, const P& p) { return x < 3 ? 1 : p[0]; }},
    {"pdf: formula, formula: 'x^p0 * exp(-x / sqrt(p1)) + 0.1 * abs(x - 2.2)'", {1.5, 0.8},
     [](double x, const P& p) { return std::pow(x, p[0]) * std::exp(-x / std::sqrt(p[1])) + 0.1 * std::abs(x - 2.2); }},
    {"pdf: mixture, weights: [p0], components: [{pdf: gauss, mean: p1, sigma: p2}, {pdf: gauss, mean: p1, sigma: p3}]",
     {0.6, 3, 0.3, 1.1}, [](double x, const P& p) { return two_gaussians(x, p[0], p[1], p[2], p[3]); }},
    {"pdf: mixture, weights: [p0, 2, p1], components: [{pdf: flat}, {pdf: polynomial, coefficients: p2}, {pdf: formula, formula: x^2}]",
     {1, 3, 0.5}, [](double x, const P& p) { return p[0] / 4 + 2 * (1 + p[2] * x) / (4 + 12 * p[2]) + p[1] * x * x * 3 / 124; }},
};
// clang-format on

struct Instance {
  std::string parameters, factor;
  std::function<double(double)> pdf;
};

template <class Check>
void for_each_case(int trials, Check check) {
  Random random(11);
  for (const Case& each : cases) {
    for (int trial = 0; trial < trials; ++trial) {
      P p;
      std::string parameters = "parameters: {n: 40, k: 0.3";
      for (const double typical : each.typical) {
        p.push_back(std::stod(text(typical * random.uniform(0.9, 1.1))));
        parameters += text(", p", p.size() - 1, ": ", p.back());
      }
      INFO(each.factor << " with " << parameters);
      const auto shape = [&each, p](double x) { return each.naive(x, p); };
      const auto pdf = [shape, area = naive_integral(shape, 1, 5)](double x) {
        return shape(x) / area;
      };
      check(Instance{parameters + "}", "{of: x, " + each.factor + "}", pdf}, random);
    }
  }
}

}  // namespace

TEST_CASE("every shape has a case here and a row in the manual", "[pdf]") {
  const std::string manual = read_file("docs/shapes.md");
  for (const detail::pdf::ShapeInfo& info : detail::pdf::shape_infos()) {
    INFO(info.name);
    CHECK(std::ranges::any_of(
        cases, [&](const Case& c) { return c.factor.starts_with("pdf: " + info.name); }));
    check_row(manual, info.name, info.keys);
  }
}

TEST_CASE("every shape is normalised, also in sub-ranges, and has exact derivatives", "[pdf]") {
  for_each_case(3, [](const Instance& shape, Random& random) {
    const Index size = random.integer(30, 300);
    const HostArray x = random.array({size}, 0.8, 5.2), y = random.array({size}, 0, 1);
    const bool in_parts = random.integer(0, 1) == 1;
    NllJob job(text("inputs: {x: ", literal(x.values()), ", y: ", literal(y.values()), "}, ",
                    shape.parameters),
               text("observables: {x: [1, 5], y: [0, 1]},",
                    in_parts ? "ranges: [{x: [1, 2.4]}, {x: [3.2, 4.8], y: [0.5, 1]}]," : "",
                    "species: [{yield: n, factors: [", shape.factor,
                    ", {pdf: polynomial, of: y, coefficients: k}]},"
                    "{yield: 7, factors: []}]"));
    double expected = 47;
    if (in_parts) {
      expected = 40 * (naive_integral(shape.pdf, 1, 2.4, 700) +
                       naive_integral(shape.pdf, 3.2, 4.8, 800) * 0.6125 / 1.15) +
                 7 * (1.4 + 0.8) / 4;
    }
    for (Index i = 0; i < size; ++i) {
      const bool inside =
          x[i] >= 1 &&
          (in_parts ? x[i] <= 2.4 || (x[i] >= 3.2 && x[i] <= 4.8 && y[i] >= 0.5) : x[i] <= 5);
      if (inside) expected -= std::log(40 * shape.pdf(x[i]) * (1 + 0.3 * y[i]) / 1.15 + 7.0 / 4);
    }
    CHECK_THAT(job.nll(), WithinAbs(expected, 1e-7));
    check_gradient(job.graph(), 3e-6);
  });
}

TEST_CASE("every shape's events and projection follow it", "[pdf]") {
  static constexpr Index events = 20000, bins = 16;
  for_each_case(1, [](const Instance& shape, Random& random) {
    const std::string model = text("observables: {x: [1, 5]}, species: [{yield: ", events,
                                   ", factors: [", shape.factor, "]}]");
    NllJob job(shape.parameters, text("from: sample, bins: ", bins, ", ", model),
               text("sample: {op: generate, events: ", events, ", seed: ", random.integer(0, 1000),
                    ", ", model, "}"));
    const HostArray expected = tabulate({bins}, [&](Index b) {
      return events * naive_integral(shape.pdf, 1 + 0.25 * b, 1.25 + 0.25 * b, 125);
    });
    check_close(job.attachment("/projections/nll/x/model"), expected, 1e-8);
    const HostArray counts = job.attachment("/projections/nll/x/data");
    for (Index b = 0; b < bins; ++b)
      CHECK_THAT(counts[b], WithinAbs(expected[b], 4.5 * std::sqrt(expected[b]) + 2));
  });
}

TEST_CASE("every shape's Asimov data has its minimum at the truth", "[pdf]") {
  for_each_case(1, [](const Instance& shape, Random& random) {
    NllJob job("inputs: {x: [2], y: [0.5]}, " + shape.parameters,
               text("observables: {x: [1, 5]", random.integer(0, 1) == 1 ? ", y: [0, 1]" : "",
                    "}, species: [{yield: 1000 * n, factors: [", shape.factor, "]}]"));
    CHECK(Asimov(job.graph()).pull() < 1e-5);
  });
}

TEST_CASE("a generated event is the exact quantile of its random number", "[pdf]") {
  const auto draw = [](const std::string& factor) {
    const std::string model =
        "observables: {x: [1, 5]}, species: [{yield: 1, factors: [" + factor + "]}]";
    return NllJob("version: 1", "from: s, " + model,
                  "s: {op: generate, seed: 1, events: 3000, " + model + "}")
        .read("s.x");
  };
  const HostArray flat = draw("{pdf: flat}");
  const auto quantiles = [&](const std::function<double(double)>& inverse) {
    return tabulate(flat.shape(), [&](Index i) { return inverse((flat[i] - 1) / 4); });
  };
  check_close(draw("{pdf: exponential, slope: -3}"),
              quantiles([](double u) { return 1 - std::log1p(u * std::expm1(-12)) / 3; }), 1e-10);
  // Far narrower than a cell of the generator's table.
  check_close(draw("{pdf: breit_wigner, mean: 3, width: 2e-5}"),
              quantiles([](double u) { return 3 + 1e-5 * std::tan((2 * u - 1) * std::atan(2e5)); }),
              1e-9);
}

TEST_CASE("the Voigt shape keeps its accuracy in the tails and at its limits", "[pdf]") {
  const auto nll = [](const std::string& factor, double x) {
    return NllJob(text("inputs: {x: [", x, "]}"),
                  "observables: {x: [-30, 50]}, species: [{yield: 1, factors: [{" + factor + "}]}]")
        .nll();
  };
  for (const double x : {0.0, 0.3535, 0.71, 3.0, -9.0, 25.0}) {
    INFO(x);
    CHECK_THAT(nll("pdf: voigt, mean: 0, width: 0, sigma: 1", x),
               WithinRel(nll("pdf: gauss, mean: 0, sigma: 1", x), 1e-12));
    CHECK_THAT(nll("pdf: voigt, mean: 0, width: 2, sigma: 1e-7", x),
               WithinRel(nll("pdf: breit_wigner, mean: 0, width: 2", x), 1e-12));
  }
  // From 40-digit arithmetic.
  CHECK_THAT(nll("pdf: voigt, mean: 0, width: 1e-9, sigma: 1", 7),
             WithinRel(26.096885406833659, 1e-12));
  CHECK_THAT(nll("pdf: voigt, mean: 0, width: 17, sigma: 1", 2),
             WithinRel(4.1962066976200336, 1e-12));
}

TEST_CASE("every shape gives the same beside a formula as beside a built-in shape", "[pdf]") {
  Random random(9);
  std::vector<double> x, w;
  for (int i = 0; i < 700; ++i) {
    x.push_back(random.uniform(0.9, 5.1));
    w.push_back(i % 50 == 0 ? 0 : random.uniform(-0.2, 2));
  }
  const std::string extras = GENERATE("", ", weights: w, ranges: {x: [[1, 2], [2.5, 5]]}");
  for (const Case& shape : cases) {
    CAPTURE(shape.factor, extras);
    std::string parameters = "a: 400, b: 300, c: -0.4";
    for (std::size_t k = 0; k < shape.typical.size(); ++k)
      parameters += text(", p", k, ": ", shape.typical[k]);
    const auto beside = [&](const std::string& other, Compilation compilation) {
      NllJob job(text("inputs: {x: ", literal(x), ", w: ", literal(w), "}, parameters: {",
                      parameters, "}"),
                 text("observables: {x: [1, 5]}, species: [{yield: a, factors: [{", shape.factor,
                      "}]}, {yield: b, factors: [{", other, "}]}]", extras));
      return Evaluation(
          Evaluator(job.graph(), {.gradient = true, .compilation = compilation}).gradient());
    };
    const Evaluation expected = beside("pdf: exponential, slope: c", Compilation::never);
    REQUIRE(expected.faults.empty());
    for (const Compilation compilation : {Compilation::never, Compilation::always}) {
      const Evaluation actual = beside("pdf: formula, formula: exp(c * x)", compilation);
      check_close(actual.objective, expected.objective, 1e-11);
      check_close(actual.gradient, expected.gradient, 1e-9);
    }
  }
}

TEST_CASE("beside a formula, an event far out in a tail still counts", "[pdf]") {
  NllJob job(
      "inputs: {x: [0, 1, 60], y: [0.5, 0.5, 0.5]}, parameters: {mean: 0}",
      "observables: {x: [-100, 100], y: [0, 1]}, species: [{yield: 1, factors: [{pdf: gauss, "
      "of: x, mean: mean, sigma: 1}, {pdf: formula, of: y, formula: 2 * y}]}]");
  const Evaluation result = Evaluator(job.graph(), {.gradient = true}).gradient();
  check_close(result.objective, HostArray({1}, {2 + 3601 + 3 * std::log(2 * std::numbers::pi)}),
              1e-12);
  check_close(result.gradient, HostArray({1}, {-122}), 1e-11);
}

TEST_CASE("a formula's quadrature finds narrow peaks and copes with singular ends", "[pdf]") {
  const auto nll = [](const std::string& formula) {
    return NllJob("inputs: {x: [0.25]}",
                  "observables: {x: [0, 1]}, species: [{yield: 1, factors: [{pdf: formula, "
                  "formula: '" +
                      formula + "'}]}]")
        .nll();
  };
  CHECK_THAT(nll("exp(-((x - 0.25) / 1e-4)^2)"),
             WithinAbs(1 + std::log(1e-4 * std::sqrt(std::numbers::pi)), 1e-11));
  CHECK_THAT(nll("sqrt(1 - x)"), WithinAbs(1 - std::log(1.5 * std::sqrt(0.75)), 1e-11));
  CHECK_THAT(nll("1 / sqrt(x)"), WithinAbs(1, 1e-9));
  CHECK_THAT(nll("where(x < 0.3, 2, 1)"), WithinAbs(1 - std::log(2 / 1.3), 1e-10));
  // Between a piece's last node and its end.
  CHECK_THAT(nll("(x > 0.24997) * (x < 0.26)"), WithinAbs(1 + std::log(0.01003), 1e-9));
  CHECK_THAT(nll("1 / sqrt(1 - x)"), WithinAbs(1 + std::log(2 * std::sqrt(0.75)), 1e-7));
  CHECK_THROWS_WITH(
      nll("1 / x"),
      ContainsSubstring("formula of 'x': its integral over the range does not converge"));
}

TEST_CASE("a formula's threshold can be free, though the derivative is singular there", "[pdf]") {
  for (const double power : {0.1, 0.5, 1.0}) {
    NllJob job(text("inputs: {x: [0.6]}, parameters: {a: 0.3, b: ", power, "}"),
               "observables: {x: [0, 1]}, species: [{yield: 1, factors: [{pdf: formula, formula: "
               "'max(x - a, 0)^b'}]}]");
    check_close(
        Evaluator(job.graph(), {.gradient = true}).gradient().gradient,
        {2 * (power / 0.3 - (power + 1) / 0.7), 2 * (std::log(0.7 / 0.3) - 1 / (power + 1))}, 1e-6);
  }
}

TEST_CASE("a projection sees the narrow peaks that the normalisation sees", "[pdf]") {
  for (const std::string factor :
       {"pdf: formula, formula: '1 + 1000 * exp(-0.5 * ((x - 31.1) / 0.011)^2)'",
        "pdf: voigt, mean: 31.07, width: 0, sigma: 0.02"}) {
    const NllJob job(
        "inputs: {x: [31.1]}",
        "observables: {x: [0, 100]}, bins: 3, species: [{yield: 1, factors: [{" + factor + "}]}]");
    const HostArray model = job.attachment("/projections/nll/x/model");
    CHECK_THAT(model[0] + model[1] + model[2], WithinAbs(1, 1e-9));
  }
}

}  // namespace knode::test
