#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/expression/functions.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/spectra/detail/binning.hpp>
#include <knode/spectra/histogram.hpp>
#include <knode/spectra/interpolate.hpp>
#include <knode/spectra/rebin.hpp>
#include <knode/spectra/response.hpp>

#include <numbers>

namespace knode {
namespace {

using namespace detail;
using namespace detail::spectra;

// One row of the matrix.
struct Gaussian {
  static constexpr double reach = 9;  ///< in sigmas; beyond, all is lost in rounding
  const double* edges;
  double mean, sigma, per_sigma;
  Index first, end;  ///< the bins within reach

  KOKKOS_FUNCTION Gaussian(const double* edges, Index bins, const double* sigmas, Index bin)
      : edges(edges),
        mean((edges[bin] + edges[bin + 1]) / 2),
        sigma(sigmas[bin]),
        per_sigma(1 / sigma) {
    const Binning binning(edges, bins);
    first = binning.nearest(mean - reach * sigma);
    end = binning.nearest(mean + reach * sigma) + 1;
  }

  KOKKOS_FUNCTION double pull(double x) const { return (x - mean) * per_sigma; }
  KOKKOS_FUNCTION static double density(double z) {
    return std::exp(-z * z / 2) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  }
  KOKKOS_FUNCTION double center_pull(Index j) const { return pull((edges[j] + edges[j + 1]) / 2); }

  KOKKOS_FUNCTION double by_center(Index j) const {
    const double part = density(center_pull(j)) * (edges[j + 1] - edges[j]) * per_sigma;
    return part < 1e-10 ? 0 : part;
  }

  // The integral is taken from the nearer tail, so that small entries keep their precision.
  KOKKOS_FUNCTION double by_integral(Index j) const {
    const double side = (edges[j] > mean ? 1 : -1) / std::numbers::sqrt2;
    return Kokkos::abs(std::erfc(side * pull(edges[j])) - std::erfc(side * pull(edges[j + 1]))) / 2;
  }

  /// Returns sigma times the derivative of an entry with respect to sigma.
  KOKKOS_FUNCTION double slope(Smearing method, Index j, double entry) const {
    if (method == Smearing::centers) return entry * (center_pull(j) * center_pull(j) - 1);
    const double low = pull(edges[j]), high = pull(edges[j + 1]);
    return (low > -reach ? low * density(low) : 0) - (high < reach ? high * density(high) : 0);
  }
};

void backward(const Context& context, const Frame& frame, Smearing method) {
  const Index n = frame.in[1].size();
  const Source edges = frame.in[0], sigma = frame.in[1], matrix = frame.out[0];
  const Source seed = frame.out_adjoint[0];
  const Target adjoint = frame.in_adjoint[1];
  for_each_tile(
      "knode::resolution_matrix::backward", context, {frame.out[0].batch, n, n},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          const Gaussian row(edges[b], n, sigma[b], i);
          const double *entries = matrix[b] + i * n, *seeds = seed[b] + i * n;
          double sum = 0;
          for (Index j = row.first; j < row.end; ++j)
            sum += seeds[j] * row.slope(method, j, entries[j]);
          adjoint[b][i] += sum / row.sigma;
        });
      });
}

Results build_resolution(const Arguments& a) {
  const bool has_terms = a.has("a") || a.has("b") || a.has("c");
  require(a.has("sigma") != has_terms,
          "energy_resolution: give either 'sigma' or 'a', 'b' and 'c'");
  const Value edges = a.value("edges");
  const Value sigma = has_terms ? calorimeter_sigma(edges, a.value_or("a", 0), a.value_or("b", 0),
                                                    a.value_or("c", 0))
                                : a.value("sigma");
  const int method = a.has("method") ? a["method"].choice({"integral", "centers"}) : 0;
  const Value matrix = resolution_matrix(edges, sigma, static_cast<Smearing>(method));
  Results results(energy_resolution(a.value("in"), matrix));
  results.ports.emplace_back("matrix", matrix);
  return results;
}

Value build_scale(const Arguments& a) {
  const Value in = a.value("in"), edges = a.value("edges"), scale = a.value_or("scale", 1);
  if (!a.has("knots") && !a.has("curve")) return energy_scale(in, edges, scale);
  return energy_scale(in, edges, scale, a.value("knots"), a.value("curve"));
}

// Returns the edges of the bins before the scale is applied.
Value unscaled_edges(const Value& in, const Value& edges, const Operand& operand) {
  check_binned("energy_scale", in.shape(), edges.shape());
  const Value scale = operand.in(in.graph());
  const Shape shape = scale.shape();
  require(shape.rank() == 0 || shape[shape.rank() - 1] == 1,
          "energy_scale: a histogram has one scale, so the last axis of 'scale' must be 1, not ",
          shape);
  const auto [edge, factor] = Expression::inputs<2>();
  return elementwise("energy_scale", {reshape(edges, {-1}), scale},
                     check(edge / factor, (factor > 0) & isfinite(edge / factor),
                           "element {0}: the scale is not positive, or an edge is not finite"));
}

}  // namespace

void resolution_matrix(const Context& context, const ConstArrayRef& edges,
                       const ConstArrayRef& sigma, const ArrayRef& out, Smearing method) {
  static constexpr const char* messages[] = {"bin {0}: its edges do not increase",
                                             "bin {0}: sigma is not positive and finite"};
  const char* label = "knode::resolution_matrix";
  const Index n = check_binned(label, {sigma.size()}, edges.shape);
  check_result(label, out, {n, n}, {edges, sigma});
  const Source all_edges = edges, sigmas = sigma;
  const Target matrix = out;
  const FaultSink faults = context.faults(out.batch, messages);
  for_each_tile(
      label, context, {out.batch * n, n, transcendental}, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry / n, i = tile.entry % n;
        const Gaussian row(all_edges[b], n, sigmas[b], i);
        double* entries = matrix[b] + i * n;
        if (!(row.edges[i] < row.edges[i + 1])) record(faults, b, i, 0);
        if (!(row.sigma > 0 && row.sigma < infinity)) record(faults, b, i, 1);
        tile.for_each([&](Index j) {
          if (j < row.first || j >= row.end) entries[j] = 0;
        });
        const Tile band{tile.block, b, Kokkos::max(tile.begin, row.first),
                        Kokkos::min(tile.end, row.end)};
        if (method == Smearing::centers) {
          band.for_each([&](Index j) { entries[j] = row.by_center(j); });
        } else {
          band.for_each([&](Index j) { entries[j] = row.by_integral(j); });
        }
      });
}

Value resolution_matrix(const Value& edges, const Operand& sigma, Smearing method) {
  Graph& graph = edges.graph();
  const Index n = count_bins("energy_resolution", edges.shape());
  Value each = reshape(sigma.in(graph), {-1});
  require(each.shape()[0] == 1 || each.shape()[0] == n, "energy_resolution: there are ", n,
          " bins, but 'sigma' has ", each.shape()[0], " elements");
  if (each.shape()[0] < n) each = sum({each, graph.constant(HostArray::zeros({n}))});
  return graph.add(
      {.op = "resolution_matrix",
       .inputs = {edges, each},
       .outputs = {{n, n}},
       .forward = [=](const Context& c,
                      const Frame& f) { resolution_matrix(c, f.in[0], f.in[1], f.out[0], method); },
       .backward = [=](const Context& c, const Frame& f) { backward(c, f, method); },
       .constant_inputs = {0}});
}

Value calorimeter_sigma(const Value& edges, const Operand& a, const Operand& b, const Operand& c) {
  Graph& graph = edges.graph();
  const auto [energy, constant, stochastic, noise] = Expression::inputs<4>();
  return elementwise("calorimeter_sigma",
                     {bin_centers(edges), a.in(graph), b.in(graph), c.in(graph)},
                     sqrt(pow(constant * energy, 2) + pow(stochastic, 2) * energy + pow(noise, 2)));
}

Value energy_resolution(const Value& in, const Value& matrix) {
  const Shape shape = in.shape();
  const Index n = shape.rank() > 0 ? shape[shape.rank() - 1] : 0;
  require(n > 0 && matrix.shape() == Shape{n, n}, "energy_resolution: histograms of shape ", shape,
          " do not fit a matrix of shape ", matrix.shape());
  return in.graph().view(matrix_product({reshape(in, {-1, n}), matrix}), shape);
}

Value energy_scale(const Value& in, const Value& edges, const Operand& scale) {
  return rebin(in, edges, unscaled_edges(in, edges, scale));
}

// A seen bin holds the true energies between the inverse images of its edges.
Value energy_scale(const Value& in, const Value& edges, const Operand& scale, const Value& knots,
                   const Value& curve) {
  require(knots.shape().rank() == 1 && knots.shape() == curve.shape(),
          "energy_scale: 'knots' and 'curve' must be vectors of one length, not ", knots.shape(),
          " and ", curve.shape());
  return rebin(in, edges,
               interpolate(curve, knots, unscaled_edges(in, edges, scale),
                           {.outside = Interpolation::Outside::nearest}));
}

void detail::spectra::add_response_ops(Registry& registry) {
  const Op::Key in{"in", "histograms, along the last axis"}, edges{"edges", "of their bins"};
  registry.add({"energy_resolution",
                "Histograms smeared with a Gaussian; the port matrix is [true bin, seen bin]",
                {in,
                 edges,
                 {"sigma", "a scalar, or one for each bin"},
                 {"a", "in place of sigma: sigma / E = sqrt(a^2 + b^2 / E + c^2 / E^2) (0)"},
                 {"b", "(0)"},
                 {"c", "(0)"},
                 {"method", "integral over each bin, or the density at the centers (integral)"}},
                build_resolution});
  registry.add({"energy_scale",
                "The histograms of scale * f(E), in the same bins",
                {in,
                 edges,
                 {"scale", "a scalar, or one for each histogram in a last axis of 1 (1)"},
                 {"knots", "true energies (f(E) = E)"},
                 {"curve", "f at the knots, increasing"}},
                build_scale});
}

}  // namespace knode
