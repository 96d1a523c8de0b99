#include <knode/core/detail/broadcast.hpp>
#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/spectra/detail/binning.hpp>
#include <knode/spectra/detail/order.hpp>
#include <knode/spectra/rebin.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::spectra;

Shape leading(const Shape& shape) { return Shape(std::span(shape.begin(), shape.end() - 1)); }

Shape result_shape(const Shape& in, const Shape& edges, const Shape& to) {
  check_binned("rebin", in, edges);
  require(to.rank() > 0 && to[to.rank() - 1] >= 2,
          "rebin: 'to' needs at least 2 edges along its last axis, not the shape ", to);
  require(broadcast("rebin", leading(in), leading(to)) == leading(in), "rebin: edges of shape ", to,
          " are more than an array of shape ", in, " has histograms");
  return in.with(in.rank() - 1, to[to.rank() - 1] - 1);
}

// The old and the new edges of one histogram.
struct Row {
  const double *from, *to;
  Index old_bins, new_bins;

  /// Returns the fraction of old bin i that lies below x. Edges that differ only by rounding count
  /// as equal.
  KOKKOS_FUNCTION double below(Index i, double x) const {
    constexpr double rounding = 1e-12;
    const double part = (x - from[i]) / (from[i + 1] - from[i]);
    return part < rounding ? 0 : part > 1 - rounding ? 1 : part;
  }

  KOKKOS_FUNCTION double share(Index i, Index j) const {
    return below(i, to[j + 1]) - below(i, to[j]);
  }

  KOKKOS_FUNCTION double gathered(const double* contents, Index j) const {
    double sum = 0;
    for (Index i = Binning(from, old_bins).nearest(to[j]); i < old_bins && from[i] < to[j + 1];
         ++i) {
      if (const double part = share(i, j); part > 0) sum += part * contents[i];
    }
    return sum;
  }

  KOKKOS_FUNCTION double spread(const double* seeds, Index i) const {
    double sum = 0;
    for (Index j = Binning(to, new_bins).nearest(from[i]); j < new_bins && to[j] < from[i + 1]; ++j)
      sum += share(i, j) * seeds[j];
    return sum;
  }

  /// Returns the density of the contents at x. On an old edge, it is the mean of both sides.
  KOKKOS_FUNCTION double density(const double* contents, double x) const {
    const auto of = [&](Index i) {
      return i >= 0 && i < old_bins ? contents[i] / (from[i + 1] - from[i]) : 0;
    };
    if (x < from[0] || x > from[old_bins]) return 0;
    const Index i = Binning(from, old_bins).nearest(x);
    const double part = below(i, x);
    return (of(i) + of(part == 0 ? i - 1 : part == 1 ? i + 1 : i)) / 2;
  }
};

class Rows {
 public:
  Rows(const ConstArrayRef& in, const ConstArrayRef& edges, const ConstArrayRef& to)
      : old_bins(edges.size() - 1),
        new_bins(to.shape[to.shape.rank() - 1] - 1),
        from_(edges),
        to_(to) {
    const ConstArrayRef lines(to.data, leading(to.shape));
    broadcast_ = Broadcast(leading(in.shape), {&lines, 1}, &line_);
  }

  KOKKOS_FUNCTION Row operator()(Index entry, Index row) const {
    return {from_[entry], to_[entry] + broadcast_.offset(line_, row) * (new_bins + 1), old_bins,
            new_bins};
  }

  Index old_bins, new_bins;

 private:
  Source from_, to_;
  Broadcast broadcast_;
  Broadcast::Operand line_{};
};

// Calls body(entry, row, k, position) for `length` places in every row.
template <class Body>
struct PlaceKernel {
  Index length;
  Body body;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index at) { body(tile.entry, at / length, at % length, at); });
  }
};

template <class Body>
void for_each_place(const char* label, const Context& context, const ArrayRef& target,
                    const Body& body) {
  for_each_tile(label, context, {target.batch, target.size(), 4 * transcendental},
                PlaceKernel<Body>{target.shape[target.shape.rank() - 1], body});
}

void backward(const Context& context, const Frame& frame) {
  const char* label = "knode::rebin::backward";
  const Rows rows(frame.in[0], frame.in[1], frame.in[2]);
  const Source contents = frame.in[0], seed = frame.out_adjoint[0];
  if (const Target adjoint = frame.in_adjoint[0]) {
    for_each_place(
        label, context, frame.in_adjoint[0], KOKKOS_LAMBDA(Index b, Index row, Index i, Index at) {
          adjoint[b][at] += rows(b, row).spread(seed[b] + row * rows.new_bins, i);
        });
  }
  if (!frame.in_adjoint[2]) return;
  const Shape& shape = frame.out[0].shape;
  const ScratchArray slopes(context, shape.with(shape.rank() - 1, rows.new_bins + 1),
                            frame.out[0].batch);
  const Target slope = slopes.ref;
  for_each_place(
      label, context, slopes.ref, KOKKOS_LAMBDA(Index b, Index row, Index j, Index at) {
        const Row edges = rows(b, row);
        const double* seeds = seed[b] + row * rows.new_bins;
        const double gain = (j > 0 ? seeds[j - 1] : 0) - (j < rows.new_bins ? seeds[j] : 0);
        slope[b][at] = gain * edges.density(contents[b] + row * rows.old_bins, edges.to[j]);
      });
  contract(label, context,
           broadcast_contraction(slopes.ref.shape, slopes.ref, {}, frame.in_adjoint[2], true));
}

}  // namespace

void rebin(const Context& context, const ConstArrayRef& in, const ConstArrayRef& edges,
           const ConstArrayRef& to, const ArrayRef& out) {
  static constexpr const char* messages[] = {
      "edge {0} is not above the one before it",
      "bin {0} of the result: its edges in 'to' decrease, or one is NaN"};
  check_result("knode::rebin", out, result_shape(in.shape, edges.shape, to.shape), {in, edges, to});
  check_distinct("knode::rebin", out, {in, edges, to});
  const Rows rows(in, edges, to);
  const Source contents = in, from = edges;
  const Target result = out;
  const FaultSink faults = context.faults(out.batch, messages);
  Tiling tiling{out.batch, out.size(), 4 * transcendental};
  tiling.tile = std::max(tiling.tile, rows.old_bins / 8);  // each tile checks the edges
  for_each_tile(
      "knode::rebin", context, tiling, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        if (const Index k = first_unordered(tile.block, from[b], rows.old_bins + 1); k > 0)
          return record(faults, b, k);
        tile.inspect([&](Index at) {
          const Index row = at / rows.new_bins, j = at % rows.new_bins;
          const Row line = rows(b, row);
          if (!(line.to[j] <= line.to[j + 1])) record(faults, b, at, 1);
          result[b][at] = line.gathered(contents[b] + row * rows.old_bins, j);
        });
      });
}

Value rebin(const Value& in, const Value& edges, const Value& to) {
  return in.graph().add(
      {.op = "rebin",
       .inputs = {in, edges, to},
       .outputs = {result_shape(in.shape(), edges.shape(), to.shape())},
       .forward = [](const Context& c,
                     const Frame& f) { rebin(c, f.in[0], f.in[1], f.in[2], f.out[0]); },
       .backward = backward,
       .constant_inputs = {1},
       .kinked_inputs = {2}});
}

void detail::spectra::add_rebin_op(Registry& registry) {
  registry.add(
      {"rebin",
       "Histograms in other bins; a bin that is cut is shared by length",
       {{"in", "contents, along the last axis"}, {"edges", "of its bins"}, {"to", "the new edges"}},
       [](const Arguments& a) { return rebin(a.value("in"), a.value("edges"), a.value("to")); }});
}

}  // namespace knode
