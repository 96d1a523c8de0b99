// The derivative of a table's coefficient is a sum over all points in its cell. Each term is first
// rounded to a fixed binary place, which lies so far below the cell's largest term that all sums
// are exact. Threads, lanes and ranks may then add them in any order.

#include <knode/core/detail/launch.hpp>
#include <knode/density/detail/lookup.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/spectra/detail/binning.hpp>

#include <algorithm>
#include <bit>

namespace knode::detail::density {
namespace {

enum Input { coefficients_input, position_input, edges_input };

template <class Use>
void with_order(Index order, Use use) {
  if (order == 1) use(std::integral_constant<int, 1>());
  if (order == 2) use(std::integral_constant<int, 2>());
  if (order == 4) use(std::integral_constant<int, 4>());
  if (order == 8) use(std::integral_constant<int, 8>());
}

struct Place {
  int cell;
  double coordinate;
  double slope;  ///< of the coordinate, with respect to the position
};

struct Cells {
  Source positions, edges;
  int count;

  explicit Cells(const Frame& frame)
      : positions(frame.in[position_input]),
        edges(graph::optional_input(frame, edges_input)),
        count(static_cast<int>(frame.in[coefficients_input].shape[0])) {}

  /// Calls use(i, place) for each element of the tile.
  template <class Use>
  KOKKOS_FUNCTION void visit(const Tile& tile, Use use) const {
    const double* x = positions[tile.entry];
    const auto in_equal_cells = [last = count - 1.0](double position) {
      const double above = 0 > position ? 0 : position,
                   within = last + 1 < above ? last + 1 : above;
      const double cell = Kokkos::floor(within < last ? within : last);
      return Place{static_cast<int>(cell), 2 * (within - cell) - 1, within == position ? 2.0 : 0};
    };
    if (!edges && on_gpu) return tile.inspect([&](Index i) { use(i, in_equal_cells(x[i])); });
    if (!edges) {
      // On a CPU, the places of a run of elements are found in a vector loop.
      constexpr int run = on_gpu ? 1 : 128;
      for (Index first = tile.begin; first < tile.end; first += run) {
        const Index size = Kokkos::min<Index>(run, tile.end - first);
        int found[run];
        double coordinates[run], slopes[run];
        tile.block.for_each(0, size, [&](Index k) {
          const Place place = in_equal_cells(x[first + k]);
          found[k] = place.cell, coordinates[k] = place.coordinate, slopes[k] = place.slope;
        });
        for (Index k = 0; k < size; ++k) use(first + k, Place{found[k], coordinates[k], slopes[k]});
      }
      return;
    }
    const double* edge = edges[tile.entry];
    const spectra::Binning binning(edge, count);
    tile.inspect([&](Index i) {
      auto cell = static_cast<int>(binning.nearest(x[i]));
      while (cell > 0 && edge[cell + 1] == edge[cell]) --cell;
      while (cell < count - 1 && edge[cell + 1] == edge[cell]) ++cell;
      const double slope = 2 / (edge[cell + 1] - edge[cell]), v = (x[i] - edge[cell]) * slope - 1;
      use(i, Place{cell, Kokkos::clamp(v, -1.0, 1.0), Kokkos::abs(v) <= 1 ? slope : 0});
    });
  }
};

template <int order>
struct ValueKernel {
  Cells cells;
  Source coefficients;
  Target values;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    cells.visit(tile,
                [table = coefficients[tile.entry], out = values[tile.entry]](Index i, Place place) {
                  const double* c = table + place.cell * order;
                  double sum = c[order - 1];
                  KNODE_UNROLL
                  for (int k = order - 2; k >= 0; --k) sum = sum * place.coordinate + c[k];
                  out[i] = sum;
                });
  }
};

template <int order>
struct SlopeKernel {
  Cells cells;
  Source coefficients, seeds;
  Target adjoints;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    cells.visit(tile, [&](Index i, Place place) {
      const double* c = coefficients[tile.entry] + place.cell * order;
      double sum = 0;
      KNODE_UNROLL
      for (int k = order - 1; k > 0; --k) sum = sum * place.coordinate + k * c[k];
      adjoints[tile.entry][i] += seeds[tile.entry][i] * place.slope * sum;
    });
  }
};

// Finds the largest power of 2 among the seeds of each cell. A NaN counts as infinity.
struct ScaleKernel {
  Cells cells;
  Source seeds;
  Target scales;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    cells.visit(tile, [seed = seeds[tile.entry], all = scales[tile.entry]](Index i, Place place) {
      constexpr std::uint64_t exponent = std::uint64_t{0x7ff} << 52;
      const std::uint64_t power = Kokkos::bit_cast<std::uint64_t>(seed[i]) & exponent;
      auto* scale = reinterpret_cast<std::uint64_t*>(all + place.cell);
      // On a GPU, an atomic load would take as long as the maximum.
      const std::uint64_t known =
          on_gpu ? *static_cast<volatile std::uint64_t*>(scale) : Kokkos::atomic_load(scale);
      if (power > known) Kokkos::atomic_max(scale, power);
    });
  }
};

template <int order>
struct ScatterKernel {
  Cells cells;
  Source seeds, scales;
  /// Adding this times a cell's scale to a term, and subtracting it again, rounds the term.
  double rounder;
  /// On a CPU each block has a copy of its own, and on a GPU several blocks share one.
  Target copies;
  Index copy_count;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    double* copy = copies[tile.entry] + tile.block.rank() % copy_count * cells.count * order;
    const double *seed = seeds[tile.entry], *scale = scales[tile.entry];
    cells.visit(tile, [copy, seed, scale, rounder = rounder](Index i, Place place) {
      const double shift = rounder * scale[place.cell], v = place.coordinate, square = v * v;
      double* sums = copy + place.cell * order;
      // Bit j of k says whether v^k has the factor v^(2^j). Written like this, it is a vector loop.
      constexpr double odd[] = {0, 1, 0, 1, 0, 1, 0, 1}, second[] = {0, 0, 1, 1, 0, 0, 1, 1};
      const double early = seed[i], late = early * square * square;
#ifndef KNODE_BACKEND_CUDA
#pragma omp simd
#endif
      for (int k = 0; k < order; ++k) {
        const double power = (odd[k] * v + (1 - odd[k])) * (second[k] * square + (1 - second[k]));
        const double term = power * (order > 4 && k >= 4 ? late : early) + shift - shift;
        if constexpr (on_gpu) {
          Kokkos::atomic_add(sums + k, term);
        } else {
          sums[k] += term;
        }
      }
    });
  }
};

// Adds up `copy_count` copies of a table into another table.
struct CollectKernel {
  Source copies;
  Index copy_count, size;
  Target sums;
  bool adds;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.for_each([&](Index i) {
      double sum = 0;
      for (Index k = 0; k < copy_count; ++k) sum += copies[tile.entry][k * size + i];
      sums[tile.entry][i] = adds ? sums[tile.entry][i] + sum : sum;
    });
  }
};

void exchange(const Context& context, const ArrayRef& array, void (*combine)(std::span<double>)) {
  if (context.dry_run()) return;
  std::vector<double> numbers(array.batch * array.size());
  copy_to_host(context.space(), numbers.data(), array.data, std::span(numbers).size_bytes());
  combine(numbers);
  copy_to_device(context.space(), array.data, numbers.data(), std::span(numbers).size_bytes());
}

// `points` is the number of points on all ranks.
void add_table_adjoint(const Context& context, const Frame& frame, Index points, bool all_ranks) {
  constexpr const char* label = "knode::lookup::backward";
  const Cells cells(frame);
  const ConstArrayRef& seeds = frame.out_adjoint[0];
  const ArrayRef& adjoint = frame.in_adjoint[coefficients_input];
  const Index batch = seeds.batch, size = adjoint.size();
  Index copy_count = std::clamp<Index>(seeds.size() / std::max<Index>(8 * size, 1 << 14), 1, 32);
  Tiling tiling{batch, seeds.size(), transcendental};
  if (!on_gpu) tiling.tile = ceil_div(seeds.size(), copy_count), copy_count = tiling.tiles();

  const ScratchArray memory(context, {cells.count + (copy_count + 1) * size}, batch);
  const ArrayRef scales(memory.ref.data, {cells.count}, batch);
  const ArrayRef own(scales.data + batch * cells.count, {size}, batch);
  const ArrayRef copies(own.data + batch * size, {copy_count * size}, batch);
  const auto collect = [&](const ConstArrayRef& from, Index count, const ArrayRef& to, bool adds) {
    for_each_tile(label, context, {batch, to.size()}, CollectKernel{from, count, size, to, adds});
  };
  collect({}, 0, memory.ref, false);
  for_each_tile(label, context, tiling, ScaleKernel{cells, seeds, scales});
  if (all_ranks) exchange(context, scales, parallel::max_over_ranks);
  const double rounder = 6.0 * static_cast<double>(std::bit_ceil<std::uint64_t>(points + 1));
  with_order(adjoint.shape[1], [&](auto order) {
    for_each_tile(
        label, context, tiling,
        ScatterKernel<decltype(order)::value>{cells, seeds, scales, rounder, copies, copy_count});
  });
  if (!all_ranks) return collect(copies, copy_count, adjoint, true);
  collect(copies, copy_count, own, false);
  exchange(context, own, parallel::sum_over_ranks);
  collect(own, 1, adjoint, true);
}

void look_up(const Context& context, const Frame& frame) {
  const ConstArrayRef& table = frame.in[coefficients_input];
  with_order(table.shape[1], [&](auto order) {
    for_each_tile("knode::lookup", context,
                  {frame.out[0].batch, frame.out[0].size(), transcendental},
                  ValueKernel<decltype(order)::value>{Cells(frame), table, frame.out[0]});
  });
}

void add_position_adjoint(const Context& context, const Frame& frame) {
  const ConstArrayRef &table = frame.in[coefficients_input], &seeds = frame.out_adjoint[0];
  with_order(table.shape[1], [&](auto order) {
    for_each_tile("knode::lookup::slopes", context, {seeds.batch, seeds.size(), transcendental},
                  SlopeKernel<decltype(order)::value>{Cells(frame), table, seeds,
                                                      frame.in_adjoint[position_input]});
  });
}

}  // namespace

Value add_lookup(const Value& coefficients, const Value& position, const Value& edges,
                 const std::optional<EventAxis>& events) {
  const Shape shape = position.shape();
  const Index points = events ? events->total * (shape.size() / shape[0]) : shape.size();
  const bool all_ranks = events && events->spans_ranks;
  const auto backward = [=](const Context& context, const Frame& frame) {
    if (frame.in_adjoint[coefficients_input]) add_table_adjoint(context, frame, points, all_ranks);
    if (frame.in_adjoint[position_input]) add_position_adjoint(context, frame);
  };
  Node node{.op = "lookup",
            .inputs = {coefficients, position},
            .outputs = {shape},
            .forward = look_up,
            .backward = backward,
            .constant_inputs = {edges_input},
            .replayable = !all_ranks};
  if (edges) node.inputs.push_back(edges);
  return position.graph().add(std::move(node));
}

}  // namespace knode::detail::density
