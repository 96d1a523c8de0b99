// What must hold for every registered op. An op without a case here fails the first test.

#include "support/support.hpp"

#include <set>

namespace knode::test {
namespace {

// The node `y`, and any helpers, of parameters a, b and c with elements between 0.5 and 1.5.
struct Case {
  std::string y;
  std::vector<Shape> shapes;
  std::string helpers;
};

// A positive definite matrix whose upper triangle differs, to show that it is not read.
std::string covariance(Index n) {
  return text("t: {op: transpose, in: a}, square: {op: matrix_product, in: [a, t]},",
              "column: {op: reshape, in: index", n, ", shape: [-1, 1]},",
              "v: {op: formula, formula: 'square / 9 + (column == index", n, ") + (column < index",
              n, ")'}");
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all{
      {"op: sum, in: [a, b, a, c]", {{3, 2}, {2}, {}}},
      {"op: sum, in: [a, b]", {{41, 1, 53}, {7, 1}}},
      {"op: product, in: [a, b]", {{3, 1}, {4}}},
      {"op: product, in: [a, b, c, a]", {{2, 3}, {3}, {}}},
      {"op: product, in: [a]", {{3}}},
      {"op: weighted_sum, in: [a, b, a], weights: [c, 2]", {{5}, {2, 1}, {}}},
      {"op: weighted_sum, in: [a, a], weights: b, fill: c", {{20011}, {2}, {}}},
      {"op: exp, in: a", {{1031}}},
      {"op: self_power, in: a, scale: b", {{7}, {}}},
      {"op: self_power, in: a, scale: b, sign: -1", {{4099}, {}}},
      {"op: self_power, in: index5, scale: a", {{}}},
      {"op: normalize, in: a", {{2, 2053}}},
      {"op: normalize, in: a, segment: [2, 3]", {{7}}},
      {"op: transpose, in: a", {{131, 67}}},
      {"op: transpose, in: a", {{2, 3, 4}}},
      {"op: renormalize, in: a, scale: b, diagonals: 2", {{4, 4}, {}}},
      {"op: renormalize, in: a, scale: b, target: offdiagonal, upper: true", {{4, 5}, {}}},
      {"op: renormalize, in: a, scale: b, target: offdiagonal", {{70, 1030}, {}}},
      {"op: cholesky, in: v", {{5, 4}}, covariance(5)},
      {"op: cholesky, in: v", {{150, 4}}, covariance(150)},
      {"op: matrix_product, in: [a, b, c]", {{2, 3}, {3, 4}, {4}}},
      {"op: matrix_product, in: [a, b, c]", {{3}, {3, 301}, {301, 2}}},
      {"op: matrix_product, in: [a, b]", {{270, 31}, {31, 290}}},
      {"op: matrix_product, in: [a, a, a]", {{3, 3}}},
      {"op: formula, formula: a * sin(b * c) / (a + c)", {{3, 1}, {4}, {}}},
      {"op: formula, formula: a^b * exp(-c * a)", {{3, 1, 701}, {5, 1}, {}}},
      {"op: histogram, in: index150, edges: [3, 10, 50, 140], weights: a", {{150}}},
      {"op: bin_centers, in: e", {{5}}, "e: {op: sum, in: [a, index5]}"},
      {"op: poisson, in: [a, b]", {{6}, {6}}},
      {"op: poisson, in: [a, index5, b, c], form: ratio", {{5}, {3001}, {3001}}},
      {"op: poisson, in: [a - 2 * (index5 == 0), index5], allow_negative: true", {{5}}},
      {"op: poisson_constraint, in: a, tau: index5 + 0.5", {{5}}},
      {"op: poisson_constraint, in: a * b, tau: [3, 4], counts: [0, 5]", {{2}, {}}},
      {"op: normsys, alpha: 4 * a - 4, low: b, high: c", {{40}, {}, {40}}},
      {"op: histosys, alpha: 4 * a - 4, low: b, high: c, nominal: b * c", {{30, 1}, {3}, {3}}},
      {"op: concatenate, in: [a, b, c, b, b, a, b, b, b, b, b, c, b, b, b, b, b, b, a, b, b, 2]",
       {{3}, {}, {70}}},
      {"op: chi2, in: [a, b], variance: c", {{5}, {5}, {5}}},
      {"op: chi2, in: [a, b], variance: c", {{2500}, {2500}, {}}},
      {"op: chi2, in: [a, b], variance: pearson", {{5}, {5}}},
      {"op: chi2, in: [a, b], variance: neyman", {{5}, {5}}},
      {"op: chi2, in: [a, b], variance: cnp", {{5}, {5}}},
      {"op: chi2, in: [a, index5], variance: cnp", {{5}}},
      {"op: chi2, in: [a, index5], variance: pearson", {{5}}},
      {"op: chi2, in: [b, c], covariance: v", {{5, 2}, {5}, {5}}, covariance(5)},
      {"op: chi2, in: [b, c], covariance: v", {{150, 2}, {150}, {150}}, covariance(150)},
      {"op: chi2, in: [b, c], covariance: v, variance: cnp", {{5, 2}, {5}, {5}}, covariance(5)},
      {"op: chi2, in: [a, b], covariance: v, variance: c",
       {{6}, {6}, {}},
       "z: {op: slice, in: index150, stop: 6}, column: {op: reshape, in: z, shape: [6, 1]},"
       "v: {op: formula, formula: 'exp(-abs(column - z))'}"},
      {"op: log_determinant, in: v", {{5, 4}}, covariance(5)},
      {"op: log_determinant, in: a", {{7}}},
      {"op: integrate, in: f, weights: m.weights",
       {{5}, {2, 1, 1}},
       "e: {op: sum, in: [a, index5]}, m: {op: gauss_legendre, edges: e, order: 3},"
       "f: {op: formula, formula: sin(b * m.x)}"},
      {"op: integrate, in: f, weights: m.weights",
       {{5}, {}},
       "e: {op: sum, in: [a, index5]}, f: {op: formula, formula: sin(b * m.x) * m.y},"
       "m: {op: gauss_legendre, edges: index5, order: 2, y_edges: e, y_order: 3}"},
      {"op: interpolate, x: e, y: b, at: t",
       {{5}, {2, 5}, {9}},
       "e: {op: sum, in: [a, index5]}, t: {op: formula, formula: 7 * c - 4}"},
      {"op: interpolate, x: e, y: b, at: t, method: exponential, outside: nearest",
       {{5}, {5}, {3, 3}},
       "e: {op: sum, in: [a, index5]}, t: {op: formula, formula: 7 * c - 4}"},
      {"op: interpolate, x: index150, y: a, at: t, outside: constant, fill: 2",
       {{3, 150}},
       "m: {op: gauss_legendre, edges: index150, order: 9}, t: {op: formula, formula: 80 + 90 * "
       "sin(m.x)}"},
      {"op: rebin, in: a, edges: index150, to: t",
       {{2, 3, 149}, {2, 1, 5}},
       "t: {op: formula, formula: 40 * index5 + b - 5}"},
      {"op: energy_resolution, in: a, edges: index150, a: 0.01, b: b, c: c", {{9, 149}, {}, {}}},
      {"op: energy_resolution, in: a, edges: index5, sigma: b, method: centers", {{4}, {4}}},
      {"op: energy_resolution, in: a, edges: index5, sigma: b", {{2, 2, 4}, {}}},
      {"op: energy_scale, in: a, edges: index5, scale: b, knots: index5, curve: t",
       {{2, 4}, {2, 1}, {5}},
       "t: {op: formula, formula: index5 + c / 2 - 0.5}"},
      {"op: survival_probability, baseline: a, energy: b, amplitudes: [c, 0.2], splittings: [0.7, "
       "c]",
       {{3, 1}, {4}, {}}},
      {"op: oscillation_probability, from: mu, to: e, baseline: a, energy: b, sin2_theta12: c / 2, "
       "sin2_theta13: c / 3, sin2_theta23: b / 2, delta_cp: a, dm2_21: c / 4, dm2_32: -c, "
       "density: 900 * a, electron_fraction: c / 2",
       {{3, 1}, {4}, {}}},
      {"op: oscillated_spectrum, baselines: a, energies: e, flux: b, weights: c, sin2_2theta12: s, "
       "sin2_2theta13: s, dm2_21: s, dm2_32: 2",
       {{2, 3}, {3, 2, 2}, {3}},
       "e: {op: reshape, in: [1, 2, 3, 4], shape: [2, 2]}, t: {op: sum_axis, in: c},"
       "s: {op: product, in: [t, 0.2]}"},
      {"op: oscillated_spectrum, baselines: a, energies: e, flux: b, amplitudes: c, splittings: c",
       {{5, 2}, {2, 150}, {2}},
       "e: {op: formula, formula: 1 + m / 9}, m: {op: concatenate, in: [r, r]},"
       "r: {op: reshape, in: index150, shape: [1, -1]}"},
      {"op: formula, formula: 1e42 * i.cross_section + i.jacobian * i.neutrino_energy",
       {{9, 1}, {3}, {}},
       "i: {op: inverse_beta_decay, energy: e, cosine: t, g: c}, e: {op: formula, formula: 3 * a - "
       "1},"
       "t: {op: formula, formula: b - 1}"},
      {"op: sum_axis, in: a, axis: [0, 2]", {{2, 3, 4}}},
      {"op: sum_axis, in: a, axis: 0", {{1201, 7}}},
      {"op: product_axis, in: a, axis: [0, 2]", {{2, 3, 4}}},
      {"op: product_axis, in: a, axis: 0", {{37, 300}}},
      {"op: product_axis, in: z", {{5}}, "z: {op: formula, formula: a - (index5 == 2) * a}"},
      {"op: take, in: a, indices: [[4, -1], [0, 2]]", {{2, 3}}},
      {"op: take, in: a, indices: i, axis: 1",
       {{2, 7, 3}},
       "i: {op: formula, formula: floor(7 * sin(index150))}"},
      {"op: take, in: a, indices: i",
       {{3}},
       "c: {op: reshape, in: index150, shape: [-1, 1, 1]}, r: {op: reshape, in: index5, shape: "
       "[-1, 1]}, i: {op: formula, formula: floor(3 * sin(c + r * index150))}"},
      {"op: scatter_add, in: a, indices: [1, -1, 1, 0], size: 5", {{4}}},
      {"op: scatter_add, in: a, indices: i, size: 300, axis: -2",
       {{2, 150, 3}},
       "i: {op: formula, formula: 'max(floor(300 * sin(index150)), 0)'}"},
      {"op: reshape, in: a, shape: [3, -1]", {{2, 6}}},
      {"op: slice, in: a, start: 1, step: 2, axis: 1", {{2, 6}}},
      {"op: concatenate, in: [a, b, a], axis: 1", {{2, 3}, {2, 1}}},
      {"op: exp, in: t.values", {{3, 200}}, "t: {op: top_k, in: a, k: 5}"},
      {"op: exp, in: t.values", {{3, 9}}, "t: {op: kth_value, in: a, k: 4, largest: false}"},
      {"op: unbinned_nll, from: sample, observables: {x: [0, 3]}, species: [{yield: a, factors: "
       "[{pdf: gauss, mean: b, sigma: b}]}, {yield: 9, factors: [{pdf: chebyshev, coefficients: "
       "small}]}]",
       {{}, {}, {2}},
       "small: {op: product, in: [c, 0.2]}, sample: {op: generate, seed: 1, events: 2100, "
       "observables: {x: "
       "[0, 3.1]}, species: [{yield: a, factors: [{pdf: exponential, slope: b}]}]}"},
      {"op: fit_fractions, observables: {x: [0, 1]}, amplitudes: {u: a * x, v: 1j * exp(b * x * "
       "1j)}",
       {{}, {}}},
  };
  return all;
}

void write_literal(std::ostream& stream, Random& random, const Shape& shape, int axis = 0) {
  if (axis == shape.rank()) {
    stream << random.uniform(0.5, 1.5);
    return;
  }
  for (Index i = 0; i < shape[axis]; ++i)
    write_literal(stream << (i == 0 ? "[" : ","), random, shape, axis + 1);
  stream << "]";
}

template <class Check>
void for_each_case(Check check) {
  Random random(5);
  for (const Case& each : cases()) {
    INFO(each.y << " with a of shape " << each.shapes[0]);
    std::ostringstream job;
    job << "inputs: {index5: {linspace: [0, 4, 5]}, index150: {linspace: [0, 149, "
           "150]}}\nparameters:";
    char name = 'a';
    for (const Shape& shape : each.shapes)
      write_literal(job << "\n  " << name++ << ": ", random, shape);
    job << "\nnodes: {y: {" << each.y << "}, " << each.helpers << "}";
    const Folder folder;
    io::Job loaded(folder.write("job.yaml", job.str()), builtin_ops());
    minimize_projection(loaded.graph()["y"]);
    check(loaded.graph());
  }
}

}  // namespace

TEST_CASE("every op has a case here and a row in the reference", "[nodes]") {
  // A covariance is frozen, and the others have only ports and serve as helpers.
  std::set<std::string> covered{"covariance",         "gauss_legendre", "generate",
                                "inverse_beta_decay", "kth_value",      "top_k"};
  // These have no derivative, and are tested with their families.
  covered.insert({"association", "cooccurrence", "knn", "kth_distance", "pack_bits", "quantile",
                  "radius_count", "strongest_associations"});
  covered.insert({"detector", "field_at", "fit_tracks", "fit_vertices", "particle_gun", "propagate",
                  "simulate_hits", "hit_table", "track_table", "two_body_decay"});
  // It declares its own parameters, and is tested with its family.
  covered.insert("histfactory");
  for (const Case& each : cases()) covered.insert(each.y.substr(4, each.y.find(',') - 4));
  const Registry registry = builtin_ops();
  const std::string reference = read_file("docs/nodes.md");
  for (const std::string& op : registry.names()) {
    INFO(op);
    CHECK(covered.contains(op));
    std::vector<std::string> keys;
    for (const Op::Key& key : registry[op].keys) keys.push_back(key.name);
    check_row(reference, op, keys);
  }
}

TEST_CASE("every derivative matches finite differences", "[nodes]") {
  for_each_case([](const Graph& graph) { check_gradient(graph); });
}

TEST_CASE("a batch has the bits of its points run one by one", "[nodes]") {
  for_each_case([](const Graph& graph) {
    constexpr Index batch = 3;
    Evaluator together(graph, {.batch = batch, .gradient = true}), alone(graph, {.gradient = true});
    const Index n = std::ssize(alone.variables());
    const HostArray points = Random(9).array({batch, n});
    std::vector<double> objective, gradient, y;
    for (Index b = 0; b < batch; ++b) {
      alone.set_points(std::span(points.values()).subspan(b * n, n));
      REQUIRE(alone.gradient().faults.empty());
      objective.push_back(alone.gradient().objective[0]);
      std::ranges::copy(alone.gradient().gradient, std::back_inserter(gradient));
      std::ranges::copy(alone.read(graph["y"]).values(), std::back_inserter(y));
    }
    together.set_points(points.values());
    check_close(together.gradient().objective, objective, 0);
    check_close(together.gradient().gradient, gradient, 0);
    check_close(together.read(graph["y"]).values(), y, 0);
  });
}

TEST_CASE("inputs that the batch shares mix with inputs that vary", "[nodes]") {
  for_each_case([](const Graph& graph) {
    Evaluator all(graph, {.gradient = true});
    const Evaluation& expected = all.gradient();
    for (const Value& varying : graph.free_parameters()) {
      Evaluator one(graph, {.batch = 2, .gradient = true, .varying = {{varying}}});
      const Index n = varying.shape().size(), first = one.variables().front();
      CHECK(one.gradient().objective == std::vector(2, expected.objective[0]));
      check_close(one.gradient().gradient,
                  tabulate({2 * n}, [&](Index i) { return expected.gradient[first + i % n]; }),
                  1e-12);
    }
  });
}

}  // namespace knode::test
