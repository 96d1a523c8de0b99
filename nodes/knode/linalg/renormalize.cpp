#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/scratch_array.hpp>
#include <knode/linalg/renormalize.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::linalg;

// The factor of each element before the columns are normalised, for one value of the scale.
struct Weights {
  Index diagonals;
  double band, rest;
  Index lowest;  ///< elements with row - column above this are dropped

  /// `unscaled` is 1 for the factor, and 0 with a scale of 1 for its derivative.
  KOKKOS_FUNCTION Weights(const RenormalizeSettings& settings, double scale, double unscaled = 1)
      : diagonals(settings.diagonals),
        band(settings.target == RenormalizeSettings::Target::diagonal ? scale : unscaled),
        rest(settings.target == RenormalizeSettings::Target::diagonal ? unscaled : scale),
        lowest(settings.upper ? 0 : Shape::max_size) {}

  KOKKOS_FUNCTION double apply(Index i, Index j, double x) const {
    const Index below = i - j;
    const double weighted = (below < diagonals && -below < diagonals ? band : rest) * x;
    return below > lowest ? 0 : weighted;
  }

  /// Calls use(f), where f works like `apply` for the elements whose row - column lies in [least,
  /// most]. Far from the diagonal, which is nearly everywhere, f needs no comparisons.
  template <class Use>
  KOKKOS_FUNCTION void specialize(Index least, Index most, Use use) const {
    if (most <= lowest && (most <= -diagonals || least >= diagonals)) {
      use([factor = rest](Index, Index, double x) { return factor * x; });
    } else {
      use([*this](Index i, Index j, double x) { return apply(i, j, x); });
    }
  }
};

// Sums each column over a group of rows.
struct ColumnSumKernel {
  static constexpr Index height = 64, width = on_gpu ? Block::lanes : 1024;

  Source in, scale;
  double* partials;  ///< [entry, group, column]
  Index rows, columns;
  RenormalizeSettings settings;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index groups = ceil_div(rows, height), entry = tile.entry / groups;
    const Index top = (tile.entry - entry * groups) * height,
                bottom = Kokkos::min(top + height, rows);
    const double* x = in[entry];
    double* sums = partials + tile.entry * columns;
    Weights(settings, *scale[entry])
        .specialize(top - tile.end, bottom - tile.begin, [&](auto weigh) {
          // A step reads several rows, to have that many requests in flight.
          constexpr int step = on_gpu ? 8 : 4;
          const auto rows_from = [&](Index i, Index j) {
            double loaded[step], sum = 0;
            for (int k = 0; k < step; ++k) loaded[k] = x[(i + k) * columns + j];
            for (int k = 0; k < step; ++k) sum += weigh(i + k, j, loaded[k]);
            return sum;
          };
          const Index whole = top + (bottom - top) / step * step;
#ifdef KNODE_BACKEND_CUDA
          tile.for_each([&](Index j) {
            double sum = 0;
            KNODE_NO_UNROLL
            for (Index i = top; i < whole; i += step) sum += rows_from(i, j);
            KNODE_NO_UNROLL
            for (Index i = whole; i < bottom; ++i) sum += weigh(i, j, x[i * columns + j]);
            sums[j] = sum;
          });
#else
      tile.for_each([&](Index j) { sums[j] = 0; });
      for (Index i = top; i < whole; i += step) {
        tile.for_each([&](Index j) { sums[j] += rows_from(i, j); });
      }
      for (Index i = whole; i < bottom; ++i) {
        tile.for_each([&](Index j) { sums[j] += weigh(i, j, x[i * columns + j]); });
      }
#endif
        });
  }
};

struct DivideKernel {
  Source in, scale, sums;
  Target out;
  Index rows, columns;
  RenormalizeSettings settings;
  FaultSink faults;

  struct Element {
    double value, column_sum;
    Index column;
  };

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index b = tile.entry / rows, i = tile.entry - b * rows;
    const double *row = in[b] + i * columns, *sum = sums[b];
    Weights(settings, *scale[b]).specialize(i - tile.end, i - tile.begin, [&](auto weigh) {
      tile.store(
          out[b] + i * columns,
          [&](Index j) {
            return Element{row[j], sum[j], j};
          },
          [&](const Element& e) {
            return weigh(i, e.column, e.value) / (e.column_sum == 0 ? 1 : e.column_sum);
          },
          [&](Index j) { record(faults, b, i * columns + j); });
    });
  }
};

void check(const Shape& in, const Shape& scale, const RenormalizeSettings& settings) {
  require(in.rank() == 2, "renormalize: it needs a matrix, not an array of shape ", in);
  require(scale.size() == 1, "renormalize: the scale must be a scalar, not of shape ", scale);
  require(settings.diagonals >= 1, "renormalize: 'diagonals' must be at least 1, not ",
          settings.diagonals);
}

void forward(const Context& context, const ConstArrayRef& in, const ConstArrayRef& scale,
             const ArrayRef& out, const ArrayRef& column_sums, RenormalizeSettings settings) {
  const Index batch = out.batch, rows = in.shape[0], columns = in.shape[1];
  const Shape grouped{ceil_div(rows, ColumnSumKernel::height), columns};
  const ScratchArray partials(context, grouped, batch);
  for_each_tile("knode::renormalize::sum", context,
                {batch * grouped[0], columns, ColumnSumKernel::height, ColumnSumKernel::width},
                ColumnSumKernel{in, scale, partials.ref.data, rows, columns, settings});
  contract("knode::renormalize::sum", context,
           broadcast_contraction(grouped, partials.ref, {}, column_sums, false));

  for_each_tile("knode::renormalize::divide", context, {batch * rows, columns, 2},
                DivideKernel{in, scale, column_sums, out, rows, columns, settings,
                             context.faults(batch, not_finite_message)});
}

// With y = d / S in a column:  dd_i = (dy_i - sum_k dy_k y_k) / S.
void backward(const Context& context, const Frame& frame, RenormalizeSettings settings) {
  const char* label = "knode::renormalize::backward";
  const Shape shape = frame.in[0].shape;
  const Index batch = frame.out[0].batch, rows = shape[0], columns = shape[1];
  const Tiling tiling{batch * rows, columns, 4};
  const ScratchArray column_dots(context, {columns}, batch);
  const ScratchArray scale_partials(context, {rows * tiling.tiles()}, batch);
  contract(
      label, context,
      broadcast_contraction(shape, frame.out_adjoint[0], frame.out[0], column_dots.ref, false));

  const Source x = frame.in[0], scales = frame.in[1], sums = frame.out[1],
               seed = frame.out_adjoint[0];
  const Source dots = column_dots.ref;
  const Target adjoint = frame.in_adjoint[0];
  double* partials = scale_partials.ref.data;
  for_each_tile(
      label, context, tiling, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry / rows, i = tile.entry - b * rows, first = i * columns;
        const Weights weights(settings, *scales[b]), slopes(settings, 1, 0);
        const auto by_weighted = [&](Index j) {
          const double dy = seed[b][first + j], sum = sums[b][j], divided = (dy - dots[b][j]) / sum;
          return sum == 0 ? dy : divided;
        };
        if (adjoint)
          tile.for_each(
              [&](Index j) { adjoint[b][first + j] += weights.apply(i, j, by_weighted(j)); });
        const double partial = tile.sum(by_weighted, [&](Index j, double d) {
          return slopes.apply(i, j, d * x[b][first + j]);
        });
        if (tile.block.lane() == 0) partials[tile.block.rank()] = partial;
      });
  if (!frame.in_adjoint[1]) return;
  contract(label, context,
           broadcast_contraction(scale_partials.ref.shape, scale_partials.ref, {},
                                 frame.in_adjoint[1], true));
}

}  // namespace

void renormalize(const Context& context, const ConstArrayRef& in, const ConstArrayRef& scale,
                 const ArrayRef& out, const RenormalizeSettings& settings) {
  check(in.shape, scale.shape, settings);
  require(scale.data != nullptr, "knode::renormalize: it needs a scale");
  check_result("knode::renormalize", out, in.shape, {in, scale});
  const ScratchArray sums(context, {in.shape[1]}, out.batch);
  forward(context, in, scale, out, sums.ref, settings);
}

Value renormalize(const Value& in, const Operand& scale, const RenormalizeSettings& settings) {
  const Value factor = scale.in(in.graph());
  check(in.shape(), factor.shape(), settings);
  return in.graph().add(
      {.op = "renormalize",
       .inputs = {in, factor},
       .outputs = {in.shape(), Shape{in.shape()[1]}},  // the sums are kept for the derivative
       .forward =
           [=](const Context& c, const Frame& f) {
             forward(c, f.in[0], f.in[1], f.out[0], f.out[1], settings);
           },
       .backward = [=](const Context& c, const Frame& f) { backward(c, f, settings); }});
}

void detail::linalg::add_renormalize_op(Registry& registry) {
  registry.add(
      {"renormalize",
       "A matrix with a band or the rest scaled, and each column then summing to 1",
       {{"in", "a matrix"},
        {"scale", "a scalar (1)"},
        {"diagonals", "the band is abs(row - column) < diagonals (1)"},
        {"target", "what is scaled: diagonal or offdiagonal (diagonal)"},
        {"upper", "whether to drop the lower triangle (false)"}},
       [](const Arguments& a) {
         const int target = a.has("target") ? a["target"].choice({"diagonal", "offdiagonal"}) : 0;
         return renormalize(
             a.value("in"), a.value_or("scale", 1),
             {a.integer_or("diagonals", 1), static_cast<RenormalizeSettings::Target>(target),
              a.has("upper") && a["upper"].boolean()});
       }});
}

}  // namespace knode
