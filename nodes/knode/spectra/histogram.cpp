#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/scratch_array.hpp>
#include <knode/spectra/detail/binning.hpp>
#include <knode/spectra/histogram.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::spectra;

constexpr const char* messages[] = {"edge {1} is NaN or below edge {0}", "value {0} is NaN",
                                    "weight {0} is not finite", "bin {0} has no finite centre"};
enum Message { bad_edge, bad_value, bad_weight, bad_centre };

void check_weights(const Shape& values, const Shape& weights) {
  require(values.squeezed() == weights.squeezed(), "histogram: the values have the shape ", values,
          " but the weights ", weights);
}

// Each run of values fills a row of its own. One lane takes a run in order, which fixes the
// rounding of weights; counts are exact in any order, so on a GPU a whole block shares the run.
struct FillKernel {
  Source values, edges, weights;
  double* rows;  ///< [entry, run, bin]
  Index size, bins, runs, run_length;
  FaultSink faults;

  KOKKOS_FUNCTION void fill(Index entry, Index run, int first, int step) const {
    const Binning binning(edges[entry], bins);
    double* row = rows + (entry * runs + run) * bins;
    const Index end = Kokkos::min((run + 1) * run_length, size);
    for (Index i = run * run_length + first; i < end; i += step) {
      const double x = values[entry][i], weight = weights ? weights[entry][i] : 1;
      if (Kokkos::isnan(x)) record(faults, entry, i, bad_value);
      if (!Kokkos::isfinite(weight)) record(faults, entry, i, bad_weight);
      const Index bin = binning.find(x);
      if (bin == Binning::outside) continue;
      if (step > 1) {
        Kokkos::atomic_add(row + bin, weight);
      } else {
        row[bin] += weight;
      }
    }
  }

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    if (!weights) return fill(tile.entry, tile.begin, tile.block.lane(), Block::lanes);
    tile.inspect([&](Index run) { fill(tile.entry, run, 0, 1); });
  }
};

void check_edges(const Context& context, const ConstArrayRef& edges, Index batch,
                 const FaultSink& faults) {
  const Source e = edges;
  for_each_tile(
      "knode::histogram::check_edges", context, {batch, edges.size() - 1},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          if (!(e[tile.entry][i] <= e[tile.entry][i + 1])) record(faults, tile.entry, i, bad_edge);
        });
      });
}

void histogram_backward(const Context& context, const Frame& frame) {
  const Source values = frame.in[0], edges = frame.in[1], seed = frame.out_adjoint[0];
  const Target adjoint = frame.in_adjoint[2];
  const Index bins = frame.out[0].size();
  for_each_tile(
      "knode::histogram::backward", context,
      {frame.out[0].batch, frame.in[0].size(), transcendental}, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        const Binning binning(edges[b], bins);
        tile.inspect([&](Index i) {
          const Index bin = binning.find(values[b][i]);
          if (bin != Binning::outside) adjoint[b][i] += seed[b][bin];
        });
      });
}

void centers_backward(const Context& context, const Frame& frame) {
  const Source seed = frame.out_adjoint[0];
  const Target adjoint = frame.in_adjoint[0];
  const Index bins = frame.out[0].size();
  for_each_tile(
      "knode::bin_centers::backward", context, {frame.out[0].batch, bins + 1},
      KOKKOS_LAMBDA(const Tile& tile) {
        const double* centre = seed[tile.entry];
        tile.for_each([&](Index i) {
          adjoint[tile.entry][i] += ((i > 0 ? centre[i - 1] : 0) + (i < bins ? centre[i] : 0)) / 2;
        });
      });
}

}  // namespace

void histogram(const Context& context, const ConstArrayRef& values, const ConstArrayRef& edges,
               const ConstArrayRef& weights, const ArrayRef& out) {
  const Index bins = count_bins("knode::histogram", edges.shape), size = values.size();
  if (weights) check_weights(values.shape, weights.shape);
  check_result("knode::histogram", out, {bins}, {values, edges, weights});
  const FaultSink faults = context.faults(out.batch, messages);
  check_edges(context, edges, out.batch, faults);

  // No run is shorter than its row, so the rows take no more memory than the values.
  const bool lane_each = on_gpu && weights;
  const Index run_length =
      std::max({ceil_div(size, on_gpu ? 1 << 16 : 256), bins, Index{lane_each ? 64 : 4096}});
  const Shape shape{ceil_div(size, run_length), bins};
  const ScratchArray partials(context, shape, out.batch);
  double* rows = partials.ref.data;
  for_each_tile(
      "knode::histogram::clear", context, {1, out.batch * shape.size()},
      KOKKOS_LAMBDA(const Tile& tile) { tile.for_each([&](Index i) { rows[i] = 0; }); });
  for_each_tile("knode::histogram::fill", context,
                {out.batch, shape[0], transcendental * run_length, weights ? Block::lanes : 1},
                FillKernel{values, edges, weights, rows, size, bins, shape[0], run_length, faults});
  contract("knode::histogram::sum", context,
           broadcast_contraction(shape, partials.ref, {}, {out.data, {bins}, out.batch}, false));
}

void bin_centers(const Context& context, const ConstArrayRef& edges, const ArrayRef& out) {
  check_result("knode::bin_centers", out, Shape{count_bins("knode::bin_centers", edges.shape)},
               {edges});
  const Source e = edges;
  const Target centres = out;
  const FaultSink faults = context.faults(out.batch, messages);
  check_edges(context, edges, out.batch, faults);
  for_each_tile(
      "knode::bin_centers", context, {out.batch, out.size()}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.store(
            centres[tile.entry], pairs(e[tile.entry], e[tile.entry] + 1),
            [](Pair p) { return (p.first + p.second) / 2; },
            [&](Index i) { record(faults, tile.entry, i, bad_centre); });
      });
}

Value histogram(const Value& values, const Value& edges, const Value& weights) {
  std::vector inputs{values, edges};
  if (weights) check_weights(values.shape(), inputs.emplace_back(weights).shape());
  const Value sums = values.graph().add({.op = "histogram",
                                         .inputs = inputs,
                                         .outputs = {Shape{count_bins("histogram", edges.shape())}},
                                         .forward =
                                             [](const Context& c, const Frame& f) {
                                               histogram(c, f.in[0], f.in[1],
                                                         graph::optional_input(f, 2), f.out[0]);
                                             },
                                         .backward = histogram_backward,
                                         .constant_inputs = {0, 1}});
  return weights ? sums : sums.graph().declare_integer(sums);
}

Value bin_centers(const Value& edges) {
  return edges.graph().add(
      {.op = "bin_centers",
       .inputs = {edges},
       .outputs = {Shape{count_bins("bin_centers", edges.shape())}},
       .forward = [](const Context& c, const Frame& f) { bin_centers(c, f.in[0], f.out[0]); },
       .backward = centers_backward});
}

void detail::spectra::add_histogram_ops(Registry& registry) {
  registry.add({"histogram",
                "Counts or sums of weights in bins, by NumPy's conventions",
                {{"in", "the values"},
                 {"edges", "a vector that does not decrease"},
                 {"weights", "one for each value (1)"}},
                [](const Arguments& a) {
                  return histogram(a.value("in"), a.value("edges"),
                                   a.has("weights") ? a.value("weights") : Value());
                }});
  registry.add(
      {"bin_centers", "The midpoints of bins", {{"in", "the edges"}}, [](const Arguments& a) {
         return bin_centers(a.value("in"));
       }});
}

}  // namespace knode
