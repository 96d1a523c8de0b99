#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/expression/functions.hpp>
#include <knode/spectra/detail/binning.hpp>
#include <knode/spectra/detail/legendre.hpp>
#include <knode/spectra/quadrature.hpp>

#include <cmath>
#include <numbers>
#include <utility>

namespace knode {

// The roots are found by Newton's method.
std::pair<HostArray, HostArray> detail::spectra::legendre_rule(Index order) {
  const auto n = static_cast<double>(order);
  HostArray roots = HostArray::zeros({order, 1}), weights = roots;
  for (Index i = 0; i < (order + 1) / 2; ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5)), slope = 1;
    for (int round = 0; round < 8; ++round) {
      double value = 1, before = 0;
      for (int k = 1; k <= order; ++k)
        before = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * before) / k);
      slope = n * (x * value - before) / (x * x - 1);
      x -= value / slope;
    }
    roots[i] = -x;
    roots[order - 1 - i] = x;
    weights[i] = weights[order - 1 - i] = 2 / ((1 - x * x) * slope * slope);
  }
  return {roots, weights};
}

namespace {

using detail::require;

Results build_mesh(const Arguments& a) {
  const Index order = a["order"].integer();
  require(a.has("y_edges") || !a.has("y_order"), "gauss_legendre: 'y_order' needs 'y_edges'");
  const Mesh mesh = a.has("y_edges") ? gauss_legendre(a.value("edges"), order, a.value("y_edges"),
                                                      a.integer_or("y_order", order))
                                     : gauss_legendre(a.value("edges"), order);
  Results results;
  results.ports = {{"x", mesh.x}, {"weights", mesh.weights}};
  if (mesh.y) results.ports.emplace_back("y", mesh.y);
  return results;
}

}  // namespace

Mesh gauss_legendre(const Value& edges, Index order) {
  constexpr Index highest = 256;
  require(order >= 1 && order <= highest, "gauss_legendre: the order must be from 1 to ", highest,
          ", not ", order);
  detail::spectra::count_bins("gauss_legendre", edges.shape());
  Graph& graph = edges.graph();
  const auto [roots, weights] = detail::spectra::legendre_rule(order);
  const Value line = reshape(edges, {-1});
  const Value lows = slice(line, {.stop = -1}), highs = slice(line, {.start = 1});
  const Expression low = Expression::input(0), high = Expression::input(1);
  const Expression scaled = (high - low) / 2 * Expression::input(2);
  const auto in_each_bin = [&](const HostArray& numbers, const Expression& value) {
    return elementwise("gauss_legendre", {lows, highs, graph.constant(numbers)},
                       check(value, (low <= high) & isfinite(value),
                             "element {0}: the edges decrease or are not finite"));
  };
  return {.x = in_each_bin(roots, (low + high) / 2 + scaled),
          .weights = in_each_bin(weights, scaled)};
}

Mesh gauss_legendre(const Value& x_edges, Index x_order, const Value& y_edges, Index y_order) {
  const Mesh x = gauss_legendre(x_edges, x_order), y = gauss_legendre(y_edges, y_order);
  const auto along_x = [&](const Value& value) { return reshape(value, {x_order, 1, -1, 1}); };
  const auto along_y = [&](const Value& value) { return reshape(value, {1, y_order, 1, -1}); };
  return {along_x(x.x), along_y(y.x), product({along_x(x.weights), along_y(y.weights)})};
}

Value integrate(const Value& function, const Value& weights) {
  const int rank = weights.shape().rank();
  require(rank == 2 || rank == 4, "integrate: a mesh's weights have 2 or 4 axes, not the shape ",
          weights.shape());
  broadcast("integrate", function.shape(), weights.shape());
  return sum_axis(product({function, weights}),
                  rank == 2 ? std::vector<Index>{-2} : std::vector<Index>{-4, -3});
}

void detail::spectra::add_quadrature_ops(Registry& registry) {
  registry.add({"gauss_legendre",
                "A mesh for integrals over bins; ports x, weights and, in two dimensions, y",
                {{"edges", "of the bins"},
                 {"order", "the points in each bin"},
                 {"y_edges", "of a second dimension"},
                 {"y_order", "(the same order)"}},
                build_mesh});
  registry.add({"integrate",
                "The integral over each bin",
                {{"in", "a function of a mesh's ports"}, {"weights", "that mesh's port weights"}},
                [](const Arguments& a) { return integrate(a.value("in"), a.value("weights")); }});
}

}  // namespace knode
