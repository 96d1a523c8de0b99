#include <knode/core/detail/launch.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/device_model.hpp>

namespace knode::detail::pdf {
namespace {

template <class Team>
KOKKOS_FUNCTION void integrate_task(const ModelView& model, const BasicTable<double>& table,
                                    const AreaTask& task, Team team) {
  const Component& component = model.components[task.component];
  const Limits limits = model.interval(task.region, component.observable);
  const Area area = area_of(
      component.kind, table.setup(task.component), limits.edge(task.panel, component.panels),
      limits.edge(task.panel + 1, component.panels),
      component.free ? table.area_slopes(task.component, task.region, task.panel) : nullptr, team);
  if (team.rank() > 0) return;
  double* out = table.area(task.component, task.region, task.panel);
  out[0] = area.amplitude;
  out[1] = area.exponent;
  out[2] = area.error_estimate;
}

// Computes the integrals that have no closed form. One team integrates each panel.
struct PanelKernel {
  using Team = NodeTeam<on_gpu ? 8 : 1>;
  static constexpr int teams = Block::lanes / Team::size;

  ModelView model;
  const AreaTask* tasks;
  int task_count, blocks;  ///< for each entry
  Target tables;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index t = block.rank() % blocks * teams + block.lane() / Team::size;
    if (t >= task_count) return;
    const AreaTask task = tasks[t];
    if (task.component < 0 || model.components[task.component].panels == 1) return;
    integrate_task(model, {model, tables[block.rank() / blocks]}, task, Team{block.lane()});
  }
};

// Each block fills the table of one batch entry, in steps with a barrier between them. If some
// integrals need quadrature, this kernel is launched both before and after the PanelKernel.
struct FillKernel {
  using Table = BasicTable<double>;

  ModelView model;
  const AreaTask* tasks;
  int task_count, table_size;
  bool begins, ends;
  Target tables;
  FaultSink faults;
  Source inputs[ModelLimits::inputs];

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank();
    const Table table(model, tables[entry]);
    const auto step = [&](int count, auto body) {
      Tile{block, entry, 0, count}.inspect([&](Index i) { body(static_cast<int>(i)); });
      block.barrier();
    };
    const auto record_fault = [&](ModelFault::Cause cause, int place) {
      record(faults, entry, ModelFault::code(cause, place));
    };

    // Wide loads and copies to the host also read the gaps in the table, so the table starts as 0.
    step(begins ? table_size : 0, [&](int i) {
      const auto p = static_cast<int>(tables[entry] + i - table.arguments());
      tables[entry][i] = 0;
      if (p < 0 || p >= model.argument_count) return;
      const double value = inputs[model.arguments[p].input][entry][model.arguments[p].element];
      table.arguments()[p] = value;
      if (!Kokkos::isfinite(value)) record_fault(ModelFault::not_finite, p);
    });
    step(begins ? task_count : 0, [&](int t) {
      const AreaTask task = tasks[t];
      if (task.component < 0) return;
      if (task.region == 0 && task.panel == 0 && !construct(table, task.component)) {
        record_fault(ModelFault::bad_settings, task.component);
      }
      if (model.components[task.component].panels == 1)
        integrate_task(model, table, task, NodeTeam<1>());
    });
    if (!ends) return;
    for (int c = 0; !begins && c < model.component_count; ++c) {
      if (model.components[c].panels == 1) continue;
      const int size = model.components[c].area_size();
      step(model.regions * size, [&](int i) { add_panels(table, c, i / size, i % size); });
    }
    step(model.component_count, [&](int c) { normalize(table, c, record_fault); });
    step(model.species + 1, [&](int j) {
      if (j < model.species) return add_log_norms(table, j);
      double total = 0, expected = 0;
      for (int k = 0; k < model.species; ++k) {
        total += table.yield(k);
        expected += table.yield(k) * table.acceptance(k);
      }
      table.expected() = expected;
      if (total < 0 || (total == 0 && !model.extended)) {
        record_fault(ModelFault::bad_total, 0);
      } else if (expected < (model.extended ? 0 : 1e-290)) {
        record_fault(ModelFault::empty_sub_ranges, 0);
      }
    });
  }

  KOKKOS_FUNCTION bool construct(const Table& table, int c) const {
    bool valid = false;
    shapes::All::with(model.components[c].kind, [&](auto type) {
      using Shape = typename decltype(type)::type;
      const Shape shape(table.setup(c));
      if constexpr (Shape::positive) new (table.shape(c)) Shape(shape);
      valid = shape.valid();
    });
    return valid;
  }

  KOKKOS_FUNCTION void add_panels(const Table& table, int c, int region, int number) const {
    double* first = table.area(c, region) + number;
    const int panels = model.components[c].panels, size = model.components[c].area_size();
    double sum = 0;
    for (int panel = 0; panel < panels; ++panel) sum += first[panel * size];
    *first = sum;
  }

  template <class RecordFault>
  KOKKOS_FUNCTION void normalize(const Table& table, int c, RecordFault record_fault) const {
    const Component& component = model.components[c];
    table.weight(c) = component.weight < 0 ? 1 : table.arguments()[component.weight];
    table.log_norm(c) = 0;
    if (component.kind == Component::mixture) return;
    const double amplitude = table.area(c, 0)[0], exponent = table.area(c, 0)[1];
    table.log_norm(c) = -Kokkos::log(amplitude) - exponent;
    // A larger amplitude could make a term matter whose exp has underflowed.
    if (!Kokkos::isfinite(table.log_norm(c)) || amplitude > 1e150)
      record_fault(ModelFault::bad_integral, c);
    for (int region = 0; region < model.regions; ++region) {
      double* area = table.area(c, region);
      const double unit = (region == 0 ? 1 : Kokkos::exp(area[1] - exponent)) / amplitude;
      for (int i = 0; i < component.area_size(); ++i) area[i] *= unit;
      if (area[2] > 1e-6) record_fault(ModelFault::rough_integral, c);
      if (area[0] < 0) record_fault(ModelFault::negative_shape, c);
    }
  }

  KOKKOS_FUNCTION void add_log_norms(const Table& table, int j) const {
    double sum = 0;
    for (int o = 0; o < model.observables; ++o) sum += table.log_norm(j * model.observables + o);
    table.species_log_norm(j) = sum;
  }
};

}  // namespace

void DeviceModel::fill(const Context& context, const Frame& frame, const ArrayRef& tables) const {
  FillKernel kernel{
      view_, device_tasks_, tasks_, static_cast<int>(table_size_),
      true,  !has_panels_,  tables, context.faults(tables.batch, ModelFault::messages)};
  std::copy_n(frame.in.begin(), inputs_, kernel.inputs);
  const Index work = tables.batch * tasks_ * area_cost;
  for_each_block("knode::pdf::table", context, tables.batch, work, kernel);
  if (!has_panels_) return;
  const auto blocks = static_cast<int>(ceil_div(tasks_, PanelKernel::teams));
  for_each_block("knode::pdf::panels", context, tables.batch * blocks, work,
                 PanelKernel{view_, device_tasks_, tasks_, blocks, tables});
  std::swap(kernel.begins, kernel.ends);
  for_each_block("knode::pdf::table", context, tables.batch, work, kernel);
}

}  // namespace knode::detail::pdf
