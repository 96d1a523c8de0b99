#include <knode/core/detail/launch.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/device_model.hpp>
#include <knode/pdf/detail/mesh.hpp>

namespace knode::detail::pdf {
namespace {

// Returns the panel with its best rule and that rule's error. The comparison with the exact
// integrals reveals a peak even if the peak lies between all nodes. A mixture's components are
// compared without their weights, because a fit also needs the components whose weight is 0.
KNODE_OUTLINE Panel assessed(const ModelView& model, const Table& table, int o, double low,
                             double high) {
  Panel rules[] = {{low, high, 0, 0}, {low, high, -1, 0}, {low, high, 1, 0}};
  KNODE_NO_UNROLL
  for (int c = 0; c < model.component_count; ++c) {
    const Component& component = model.components[c];
    if (component.observable != o || component.kind == Component::mixture) continue;
    const double exact = probability(model, table, c, low, high, true);
    KNODE_NO_UNROLL
    for (Panel& rule : rules) {
      double sum = 0;
      KNODE_NO_UNROLL
      for (int k = 0; k < Panel::nodes; ++k)
        sum += rule.node(k).weight * factor_density(model, table, c, rule.node(k).x, true);
      rule.error = Kokkos::fmax(rule.error, Kokkos::abs(sum - exact));
    }
  }
  const Panel& singular = rules[rules[1].error < rules[2].error ? 1 : 2];
  return singular.error < 1e-3 * rules[0].error ? singular : rules[0];
}

// The panels of one observable.
class Axis {
 public:
  KOKKOS_FUNCTION Axis(const ModelView& model, const Table& table, int o, Panel* panels,
                       double& count)
      : model_(model), table_(table), o_(o), panels_(panels), count_(count) {}

  KOKKOS_FUNCTION int size() const { return static_cast<int>(count_); }

  KOKKOS_FUNCTION void begin(int equal_parts) {
    const Limits range = model_.interval(0, o_);
    panels_[0] = {range.low, range.high, 0, 0};
    count_ = 1;
    for (int c = 0; c < model_.component_count; ++c) {
      if (model_.components[c].observable != o_) continue;
      shapes::All::with(model_.components[c].kind, [&](auto type) {
        using Shape = typename decltype(type)::type;
        if constexpr (has_kinks<Shape>) Shape(table_.setup(c)).kinks([&](double x) { cut(x); });
      });
    }
    for (int region = model_.first_fitted(); region < model_.regions; ++region) {
      const Limits part = model_.interval(region, o_);
      cut(part.low);
      cut(part.high);
    }
    for (int k = 1; k < equal_parts; ++k) cut(range.edge(k, equal_parts));
    int kept = 0;
    for (int p = 0; p < size(); ++p) {
      if (is_fitted((panels_[p].low + panels_[p].high) / 2))
        panels_[kept++] = assessed(model_, table_, o_, panels_[p].low, panels_[p].high);
    }
    count_ = kept;
  }

  KOKKOS_FUNCTION int worst() const {
    int found = 0;
    for (int p = 1; p < size(); ++p) found = panels_[p].error > panels_[found].error ? p : found;
    return found;
  }

  // Sub-ranges may lie in a far tail, so an error is divided by the largest probability that a
  // shape has in them.
  KOKKOS_FUNCTION double relative_error(int p) const {
    double most = 1e-290;
    for (int c = 0; c < model_.component_count; ++c) {
      const Component& component = model_.components[c];
      if (component.observable != o_ || component.kind == Component::mixture) continue;
      for (int region = model_.first_fitted(); region < model_.regions; ++region)
        most = Kokkos::fmax(most, *table_.area(c, region));
    }
    return p < size() ? panels_[p].error / most : 0;
  }

  KOKKOS_FUNCTION void halve(int p) {
    const double low = panels_[p].low, high = panels_[p].high, middle = (low + high) / 2;
    // Nodes must stay clear of the ends, where a shape may be singular.
    if (high - low < 0x1p-38 * Kokkos::abs(middle)) {
      panels_[p].error = 0;
      return;
    }
    duplicate(p);
    panels_[p] = assessed(model_, table_, o_, low, middle);
    panels_[p + 1] = assessed(model_, table_, o_, middle, high);
  }

 private:
  KOKKOS_FUNCTION void duplicate(int p) {
    for (int k = size(); k > p; --k) panels_[k] = panels_[k - 1];
    ++count_;
  }

  // Splits the panel that contains x, unless one of the two parts would be tiny.
  KOKKOS_FUNCTION void cut(double x) {
    int p = size() - 1;
    while (p > 0 && x < panels_[p].low) --p;
    const double margin = 0x1p-44 * Kokkos::abs(x);
    if (!(x > panels_[p].low + margin && x < panels_[p].high - margin)) return;
    duplicate(p);
    panels_[p].high = panels_[p + 1].low = x;
  }

  KOKKOS_FUNCTION bool is_fitted(double x) const {
    for (int region = model_.first_fitted(); region < model_.regions; ++region) {
      const Limits part = model_.interval(region, o_);
      if (part.low <= x && x <= part.high) return true;
    }
    return false;
  }

  const ModelView& model_;
  const Table& table_;
  int o_;
  Panel* panels_;
  double& count_;
};

// One lane makes the mesh of a batch entry.
struct MeshKernel {
  ModelView model;
  Source tables;
  int capacity, equal_parts;
  double tolerance, most_points;
  Target panels, counts, points, error;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank();
    Tile{block, entry, 0, Index{model.observables} * capacity * Panel::numbers}.for_each(
        [&](Index i) { panels[entry][i] = 0; });
    block.barrier();
    if (block.lane() > 0) return;
    const Table table(model, tables[entry]);
    const auto axis = [&](int o) {
      return Axis(model, table, o, reinterpret_cast<Panel*>(panels[entry]) + o * capacity,
                  counts[entry][o]);
    };
    for (int o = 0; o < model.observables; ++o) axis(o).begin(equal_parts);
    while (true) {
      int worst = 0;
      double product = 1, largest = 0;
      for (int o = 0; o < model.observables; ++o) {
        product *= Panel::nodes * axis(o).size();
        const double own = axis(o).relative_error(axis(o).worst());
        if (own > largest) largest = own, worst = o;
      }
      *points[entry] = product;
      *error[entry] = largest;
      const int size = axis(worst).size();
      if (largest <= tolerance || size == capacity || product + product / size > most_points)
        return;
      axis(worst).halve(axis(worst).worst());
    }
  }
};

}  // namespace

PanelMesh add_mesh(Graph& graph, const std::shared_ptr<const Plan>& plan, double most_points) {
  // The equal parts serve the models that a fit compares with the truth, which may have their peaks
  // elsewhere. Fewer observables can afford more of them.
  const Index observables = std::ssize(plan->observables);
  const int equal_parts = observables == 1 ? 256 : observables == 2 ? 16 : observables == 3 ? 4 : 2;
  const double tolerance = observables <= 2 ? 1e-12 : 1e-9;
  // A shape has no more kinks than arguments.
  constexpr int most_halvings = 512;
  const int capacity =
      equal_parts + static_cast<int>(plan->arguments.size()) + 2 * plan->regions() + most_halvings;

  Node node = model_node("asimov_mesh", plan);
  node.outputs = {{observables, capacity, Panel::numbers}, {observables}, {}, {}};
  node.forward = [=](const Context& context, const Frame& frame) {
    const auto& model = state_of<DeviceModel>(frame);
    const Tables tables(context, model, frame);
    const Index batch = frame.out[0].batch;
    for_each_block("knode::pdf::mesh", context, batch, batch * capacity * area_cost,
                   MeshKernel{model.view(), tables.ref, capacity, equal_parts, tolerance,
                              most_points, frame.out[0], frame.out[1], frame.out[2], frame.out[3]});
  };
  const Value first = graph.add(std::move(node));
  return {first, first.with_port(1), first.with_port(2), first.with_port(3)};
}

}  // namespace knode::detail::pdf
