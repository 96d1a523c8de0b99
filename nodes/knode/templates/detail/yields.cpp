// Each stage is a launch in which one lane takes one row of a sparse table. The forward stages
// leave what the backward ones need in the node's second result.

#include <knode/core/detail/launch.hpp>
#include <knode/templates/detail/yields.hpp>

namespace knode::detail::templates {
namespace {

// A product that can also give the product of all factors but one, even if some factors are 0.
struct Product {
  static constexpr double tiny = 1e-150;  // less counts as 0, so that a quotient stays exact

  double nonzero = 1, zeros = 0;

  KOKKOS_FUNCTION void multiply(double factor) {
    const bool is_zero = Kokkos::abs(factor) < tiny;
    nonzero *= is_zero ? 1 : factor;
    zeros += is_zero ? 1 : 0;
  }
  KOKKOS_FUNCTION double value() const { return zeros == 0 ? nonzero : 0; }
  KOKKOS_FUNCTION double without(double factor) const {
    if (zeros == 0) return nonzero / factor;
    return zeros == 1 && Kokkos::abs(factor) < tiny ? nonzero : 0;
  }
};

template <class Item>
struct Rows {
  const int* starts;
  const Item* items;

  template <class Visit>
  KOKKOS_FUNCTION void for_each(Index row, Visit visit) const {
    for (int k = starts[row], end = starts[row + 1]; k < end; ++k) visit(items[k]);
  }
};

// The tables on the device.
struct Tables {
  Index parameters, samples, cells;
  const double* nominal;
  const int *sample_of, *first_cells, *targets;
  Rows<Shift> shifts, shifts_of_parameter;
  Rows<int> cell_factors, cells_of_parameter, cells_of_target;
  Rows<SampleFactor> sample_factors, factors_of_parameter;
};

class DeviceTables {
 public:
  DeviceTables(const ExecutionSpace& space, const YieldTables& host,
               const std::vector<int>& targets, Index size)
      : space_(space),
        tables_{std::ssize(host.cells_of_parameter.starts) - 1,
                std::ssize(host.first_cells) - 1,
                std::ssize(host.nominal),
                upload(host.nominal),
                upload(host.samples),
                upload(host.first_cells),
                upload(targets),
                upload(host.shifts),
                upload(host.shifts_of_parameter),
                upload(host.cell_factors),
                upload(host.cells_of_parameter),
                upload(inverse_of(targets, size)),
                upload(host.sample_factors),
                upload(host.factors_of_parameter)} {}

  const Tables& tables() const { return tables_; }

 private:
  template <class Item>
  const Item* upload(const std::vector<Item>& items) {
    return buffers_.emplace_back(uploaded("knode::yields::tables", space_, items))
        .template data<Item>();
  }
  template <class Item>
  Rows<Item> upload(const SparseRows<Item>& rows) {
    return {upload(rows.starts), upload(rows.items)};
  }

  const ExecutionSpace& space_;
  std::vector<Buffer> buffers_;
  Tables tables_;
};

// One batch entry's part of the second result. Its items are all pairs of numbers.
struct Saved {
  struct Cell {
    double shifted, yield;
  };

  Pair* alphas;  ///< each parameter, and its smooth_abs
  Product *of_samples, *of_cells;
  Cell* cells;

  KOKKOS_FUNCTION Saved(const Tables& t, double* memory)
      : alphas(reinterpret_cast<Pair*>(memory)),
        of_samples(reinterpret_cast<Product*>(alphas + t.parameters)),
        of_cells(of_samples + t.samples),
        cells(reinterpret_cast<Cell*>(of_cells + t.cells)) {}

  static Index size(Index parameters, const YieldTables& host) {
    return 2 * (parameters + std::ssize(host.first_cells) + 2 * std::ssize(host.nominal));
  }
};

KOKKOS_INLINE_FUNCTION Pair value_and_slope(const SampleFactor& factor, double a) {
  if (!factor.is_normsys) return {a, 1};
  if (Kokkos::abs(a) < 1) {
    const Code4Polynomial<double>& c = factor.polynomial;
    const double square = a * a;
    const double odd = c.c1 + square * (c.c3 + square * c.c5);
    const double even = c.c2 + square * (c.c4 + square * c.c6);
    const double odd_rise = c.c3 + 2 * square * c.c5, even_rise = c.c4 + 2 * square * c.c6;
    return {1 + a * (odd + a * even), odd + 2 * (a * even + square * (odd_rise + a * even_rise))};
  }
  const double rate = a > 0 ? factor.log_high : -factor.log_low, power = Kokkos::exp(rate * a);
  return {power, rate * power};
}

// What a stage works on. The adjoints are null in the forward stages.
struct Arrays {
  Tables t;
  Source parameters;
  Target result, saved;
  Source result_adjoint;
  /// For each cell the adjoint of its shifts, and then for each sample that of its product.
  Target adjoints;
  Target parameter_adjoint;
  FaultSink faults;
};

struct SampleStage {
  KOKKOS_FUNCTION static void run(const Arrays& a, const Saved& saved, Index b, Index i) {
    const double* x = a.parameters[b];
    if (const Index p = i - a.t.samples; p >= 0) {
      saved.alphas[p] = {x[p], smooth_abs(x[p])};
      return;
    }
    Product product;
    a.t.sample_factors.for_each(i, [&](const SampleFactor& factor) {
      product.multiply(value_and_slope(factor, x[factor.partner]).first);
    });
    saved.of_samples[i] = product;
  }
};

struct CellStage {
  KOKKOS_FUNCTION static void run(const Arrays& a, const Saved& saved, Index b, Index cell) {
    double odd = 0, even = 0;
    a.t.shifts.for_each(cell, [&](const Shift& shift) {
      const Pair alpha = saved.alphas[shift.partner];
      odd += shift.odd * alpha.first;
      even += shift.even * alpha.second;
    });
    Product own;
    a.t.cell_factors.for_each(cell, [&](int p) { own.multiply(a.parameters[b][p]); });
    const double shifted = a.t.nominal[cell] + (odd + even);
    saved.of_cells[cell] = own;
    saved.cells[cell] = {shifted,
                         shifted * own.value() * saved.of_samples[a.t.sample_of[cell]].value()};
  }
};

struct SumStage {
  KOKKOS_FUNCTION static void run(const Arrays& a, const Saved& saved, Index b, Index target) {
    double sum = 0;
    a.t.cells_of_target.for_each(target, [&](int cell) { sum += saved.cells[cell].yield; });
    a.result[b][target] = sum;
    if (!Kokkos::isfinite(sum)) record(a.faults, b, target);
  }
};

struct AdjointStage {
  KOKKOS_FUNCTION static void run(const Arrays& a, const Saved& saved, Index b, Index i) {
    const auto with_own_factors = [&](Index cell) {
      return a.result_adjoint[b][a.t.targets[cell]] * saved.of_cells[cell].value();
    };
    double adjoint = 0;
    if (i < a.t.cells) {
      adjoint = with_own_factors(i) * saved.of_samples[a.t.sample_of[i]].value();
    } else {
      const int* cells = a.t.first_cells + (i - a.t.cells);
      for (int cell = cells[0]; cell < cells[1]; ++cell)
        adjoint += with_own_factors(cell) * saved.cells[cell].shifted;
    }
    a.adjoints[b][i] = adjoint;
  }
};

struct ParameterStage {
  KOKKOS_FUNCTION static void run(const Arrays& a, const Saved& saved, Index b, Index p) {
    const double x = a.parameters[b][p];
    const double *of_cells = a.adjoints[b], *of_samples = of_cells + a.t.cells;
    double odd = 0, even = 0;
    a.t.shifts_of_parameter.for_each(p, [&](const Shift& shift) {
      odd += shift.odd * of_cells[shift.partner];
      even += shift.even * of_cells[shift.partner];
    });
    double sum = odd + even * smooth_abs_slope(x);
    a.t.factors_of_parameter.for_each(p, [&](const SampleFactor& factor) {
      const auto [value, slope] = value_and_slope(factor, x);
      sum += of_samples[factor.partner] * slope * saved.of_samples[factor.partner].without(value);
    });
    a.t.cells_of_parameter.for_each(p, [&](int cell) {
      sum += a.result_adjoint[b][a.t.targets[cell]] * saved.cells[cell].shifted *
             saved.of_samples[a.t.sample_of[cell]].value() * saved.of_cells[cell].without(x);
    });
    a.parameter_adjoint[b][p] += sum;
  }
};

template <class Stage>
struct StageKernel {
  Arrays arrays;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Arrays a = arrays;  // a copy, which no store can alias
    const Saved saved(a.t, a.saved[tile.entry]);
    tile.inspect([&](Index i) { Stage::run(a, saved, tile.entry, i); });
  }
};

template <class Stage>
void launch(const char* label, const Context& context, const Frame& frame, const Arrays& arrays,
            Index size) {
  for_each_tile(label, context, {frame.out[0].batch, size, transcendental},
                StageKernel<Stage>{arrays});
}

Arrays arrays_of(const Frame& frame) {
  return {std::any_cast<const std::shared_ptr<DeviceTables>&>(frame.state)->tables(), frame.in[0],
          frame.out[0], frame.out[1]};
}

void forward(const Context& context, const Frame& frame) {
  static constexpr const char* messages[] = {"yield {0} is not finite"};
  Arrays a = arrays_of(frame);
  a.faults = context.faults(frame.out[0].batch, messages);
  launch<SampleStage>("knode::yields::samples", context, frame, a, a.t.samples + a.t.parameters);
  launch<CellStage>("knode::yields::cells", context, frame, a, a.t.cells);
  launch<SumStage>("knode::yields::sums", context, frame, a, frame.out[0].size());
}

void backward(const Context& context, const Frame& frame) {
  Arrays a = arrays_of(frame);
  const ScratchArray adjoints(context, {a.t.cells + a.t.samples}, frame.out[0].batch);
  a.result_adjoint = frame.out_adjoint[0];
  a.adjoints = adjoints.ref;
  a.parameter_adjoint = frame.in_adjoint[0];
  launch<AdjointStage>("knode::yields::adjoints", context, frame, a, a.t.cells + a.t.samples);
  launch<ParameterStage>("knode::yields::backward", context, frame, a, a.t.parameters);
}

}  // namespace

Value yields(const Value& parameters, const std::shared_ptr<const YieldTables>& tables,
             const std::vector<int>& targets, Index size) {
  return parameters.graph().add(
      {.op = "yields",
       .inputs = {parameters},
       .outputs = {{size}, {Saved::size(parameters.shape().size(), *tables)}},
       .forward = forward,
       .backward = backward,
       .prepare = [=](const ExecutionSpace& space, const Frame&) {
         return std::make_shared<DeviceTables>(space, *tables, targets, size);
       }});
}

}  // namespace knode::detail::templates
