// Draws the events of a Plan.

#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/pdf/detail/species_sum.hpp>

#include <algorithm>

namespace knode::detail::pdf {
namespace {

// A value is drawn by inverting the factor's cumulative distribution. A table of that distribution
// gives the cell, and Newton's method on the exact integral gives the place within the cell.
constexpr int cells = 2048;

// Each block fills the row of one factor.
struct CumulativeKernel {
  ModelView model;
  Source tables;
  Target cumulative;  ///< [factor, cells + 1]
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const int factors = model.species * model.observables;
    const Index entry = block.rank() / factors;
    const int f = static_cast<int>(block.rank() % factors);
    const Table table(model, tables[entry]);
    const Limits range = model.interval(0, f % model.observables);
    double* row = cumulative[entry] + f * (cells + 1);
    Tile{block, entry, 0, cells}.inspect([&](Index i) {
      const int cell = static_cast<int>(i);
      row[cell + 1] =
          probability(model, table, f, range.edge(cell, cells), range.edge(cell + 1, cells));
      if (!(row[cell + 1] >= 0))
        record(faults, entry, ModelFault::code(ModelFault::negative_shape, f));
    });
    block.barrier();
    if (block.lane() > 0) return;
    double sum = row[0] = 0;
    for (int cell = 1; cell <= cells; ++cell) row[cell] = sum += row[cell];
  }
};

KOKKOS_INLINE_FUNCTION double total_yield(const ModelView& model, const Table& table) {
  double sum = 0;
  for (int j = 0; j < model.species; ++j) sum += table.yield(j);
  return sum;
}

// Returns the value at which the cumulative distribution of factor f reaches the fraction u. `row`
// is the table of that distribution.
KNODE_OUTLINE double quantile(const ModelView& model, const Table& table, int f, const double* row,
                              double u) {
  u *= row[cells];
  int cell = 0;
  for (int step = cells / 2; step > 0; step /= 2) cell += row[cell + step] < u ? step : 0;
  const Limits range = model.interval(0, f % model.observables);
  const double start = range.edge(cell, cells), wanted = u - row[cell];
  const double mass = row[cell + 1] - row[cell], width = (range.high - range.low) / cells;
  double low = start, high = range.edge(cell + 1, cells), x = low + (high - low) * wanted / mass;
  for (int round = 0; round < 60; ++round) {
    const double excess = probability(model, table, f, start, x) - wanted;
    (excess > 0 ? high : low) = x;
    const double step = excess / factor_density(model, table, f, x), newton = x - step;
    const bool is_bracketed = low <= newton && newton <= high;
    x = is_bracketed ? newton : (low + high) / 2;
    // Newton's method converges quadratically, so the step just taken squares both errors.
    if (is_bracketed && Kokkos::abs(excess) <= 1e-5 * mass && Kokkos::abs(step) <= 1e-5 * width)
      break;
  }
  return x;
}

// This function is not inlined, so that the kernel has the code of all shapes only once.
KNODE_OUTLINE SpeciesSum sum_at(const ModelView& model, const Table& table, const double* x) {
  return {model, table, [&](int f, int o) { return factor_density(model, table, f, x[o]); }};
}

// Each block searches for a place where one species' negative yield makes the density negative. It
// looks where that species has its events, and all over the range. Those places are the same in all
// toys.
struct NegativeSumKernel {
  static constexpr int points = 1024;

  ModelView model;
  Source tables, cumulative;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank() / model.species;
    const int j = static_cast<int>(block.rank() % model.species);
    const Table table(model, tables[entry]);
    if (!(table.yield(j) < 0)) return;
    Tile{block, entry, 0, 2 * points}.inspect([&](Index i) {
      Draws draws(0, 0, i);
      double x[ModelLimits::observables]{};
      for (int o = 0; o < model.observables; ++o) {
        const int f = j * model.observables + o;
        const double u = o == 0 ? (static_cast<double>(i % points) + 0.5) / points : draws.next();
        const Limits range = model.interval(0, o);
        // A tenth of the points that go all over the range lie on each of its faces.
        x[o] = i < points ? quantile(model, table, f, cumulative[entry] + f * (cells + 1), u)
                          : range.low + (range.high - range.low) *
                                            Kokkos::clamp(1.25 * u - 0.125, 0.0, 1.0);
      }
      if (const SpeciesSum sum = sum_at(model, table, x); sum.is_negative())
        record(faults, entry, sum.fault(model, x[0]));
    });
  }
};

// An event is proposed by the species with positive yields. If there are negative yields, the event
// is accepted with the share of the proposed density that the negative species leave. Otherwise a
// new event is proposed.
struct DrawKernel {
  static constexpr double least_acceptance = 1e-5;

  ModelView model;
  Source tables, cumulative;
  std::uint64_t seed;
  Source toy, size;  ///< null unless the events are a toy's
  FaultSink faults;
  Target columns[ModelLimits::observables + 1];  ///< the last is for the species

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry;
    const Table table(model, tables[entry]);
    const double number = toy ? *toy[entry] : 0;
    double count = toy ? *size[entry] : infinity;
    if (toy && model.extended) count = count >= 0 ? Draws(seed, number, -1).poisson(count) : 0;
    double positive = 0;
    for (int j = 0; j < model.species; ++j) positive += Kokkos::max(table.yield(j), 0.0);
    const double total = total_yield(model, table), acceptance = total / positive;
    tile.inspect([&](Index i) {
      if (static_cast<double>(i) + 0.5 > count) return leave_out(entry, i);
      if (!(acceptance >= least_acceptance)) {
        record(faults, entry,
               ModelFault::code(total > 0 ? ModelFault::cancelling_yields : ModelFault::bad_total));
        return leave_out(entry, i);
      }
      Draws draws(seed, number, i);
      double x[ModelLimits::observables]{};
      // A valid model needs more attempts with a probability of exp(-50).
      for (int attempt = 0; attempt * acceptance < 50; ++attempt) {
        const int j = species_at(table, draws.next() * positive);
        columns[model.observables][entry][i] = j;
        for (int o = 0; o < model.observables; ++o) {
          const int f = j * model.observables + o;
          columns[o][entry][i] = x[o] =
              quantile(model, table, f, cumulative[entry] + f * (cells + 1), draws.next());
        }
        if (total == positive) return;
        const SpeciesSum sum = sum_at(model, table, x);
        if (sum.is_negative()) return record(faults, entry, sum.fault(model, x[0]));
        if (!(draws.next() * sum.positive > sum.value)) return;
      }
    });
  }

  // Lays the positive yields end to end, and returns the species that lies at `place`.
  KOKKOS_FUNCTION int species_at(const Table& table, double place) const {
    int found = 0;
    for (int j = 0; j < model.species && place >= 0; ++j) {
      if (table.yield(j) > 0) found = j, place -= table.yield(j);
    }
    return found;
  }

  // Marks a row that a toy does not use, by giving it values outside the range.
  KOKKOS_FUNCTION void leave_out(Index entry, Index i) const {
    for (int o = 0; o < model.observables; ++o) {
      const Limits range = model.interval(0, o);
      columns[o][entry][i] = 2 * range.high - range.low;
    }
  }
};

// For a toy, its number and its size follow the model's inputs.
void draw(const Context& context, const Frame& frame, std::size_t inputs, std::uint64_t seed) {
  const auto& model = state_of<DeviceModel>(frame);
  const ModelView& view = model.view();
  const Index batch = frame.out[0].batch, factors = view.species * view.observables;
  const Tables tables(context, model, frame);
  const ScratchArray cumulative(context, {factors, cells + 1}, batch);
  const FaultSink faults = context.faults(batch, ModelFault::messages);
  for_each_block("knode::generate::cumulative", context, batch * factors,
                 batch * factors * cells * area_cost,
                 CumulativeKernel{view, tables.ref, cumulative.ref, faults});
  for_each_block("knode::generate::negative_sum", context, batch * view.species,
                 batch * factors * cells * area_cost,
                 NegativeSumKernel{view, tables.ref, cumulative.ref, faults});
  DrawKernel kernel{view,
                    tables.ref,
                    cumulative.ref,
                    seed,
                    graph::optional_input(frame, inputs),
                    graph::optional_input(frame, inputs + 1),
                    faults};
  std::ranges::copy(frame.out, kernel.columns);
  for_each_tile("knode::generate::draw", context, {batch, frame.out[0].size(), area_cost}, kernel);
}

void compute_toy_size(const Context& context, const Frame& frame) {
  const auto& model = state_of<DeviceModel>(frame);
  const Tables all_tables(context, model, frame);
  const ModelView view = model.view();
  const Source tables = all_tables.ref, fitted = frame.in.back();
  const Target size = frame.out[0];
  for_each_block(
      "knode::generate::size", context, frame.out[0].batch, 0, KOKKOS_LAMBDA(const Block& block) {
        if (block.lane() > 0) return;
        const Index b = block.rank();
        const Table table(view, tables[b]);
        *size[b] = total_yield(view, table) * (view.extended ? 1 : *fitted[b] / table.expected());
      });
}

}  // namespace

Value add_toy_size(const std::shared_ptr<const Plan>& plan, const Value& fitted) {
  Node node = model_node("toy_size", plan);
  node.inputs.push_back(fitted);
  node.outputs = {Shape()};
  node.forward = compute_toy_size;
  return fitted.graph().add(std::move(node));
}

Value add_events(Graph& graph, const std::shared_ptr<const Plan>& plan, Index rows,
                 std::uint64_t seed, const Value& toy, const Value& size) {
  Node node = model_node("generate", plan);
  if (toy) node.inputs.insert(node.inputs.end(), {toy, size});
  node.outputs.assign(plan->observables.size() + 1, Shape{rows});
  node.forward = [seed, inputs = plan->inputs.size()](const Context& context, const Frame& frame) {
    draw(context, frame, inputs, seed);
  };
  return graph.add(std::move(node));
}

}  // namespace knode::detail::pdf
