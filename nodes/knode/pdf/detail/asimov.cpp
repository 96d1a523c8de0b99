// Asimov data is the product of the observables' quadrature rules. Where that would have too many
// points, each species samples those points by a lattice rule, in proportion to its density.

#include <knode/core/detail/launch.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/asimov.hpp>
#include <knode/pdf/detail/device_model.hpp>
#include <knode/pdf/detail/mesh.hpp>
#include <knode/pdf/detail/species_sum.hpp>

namespace knode::detail::pdf {
namespace {

constexpr Index lattice_points = 131071;

// Returns coordinate o of point i of a rank-1 lattice, folded by the tent transform. The generating
// vector minimises the criterion P2 with product weights of 0.1, component by component. Because of
// the shift by a quarter, each coordinate on its own is the midpoint rule.
KOKKOS_INLINE_FUNCTION double lattice(Index i, int o) {
  constexpr Index generator[ModelLimits::observables] = {1,     49763, 21432, 15971, 52704, 48065,
                                                         28689, 37858, 34723, 9027,  29273, 2100};
  const double u = (static_cast<double>(i * generator[o] % lattice_points) + 0.25) / lattice_points;
  return 1 - Kokkos::abs(2 * u - 1);
}

// The nodes of a PanelMesh.
struct MeshNodes {
  Source panels, counts;
  Index capacity;  ///< the nodes that an observable has room for

  KOKKOS_FUNCTION Index size(Index entry, int o) const {
    return static_cast<Index>(counts[entry][o]) * Panel::nodes;
  }

  KOKKOS_FUNCTION Panel::Node at(Index entry, int o, Index k) const {
    const auto* all = reinterpret_cast<const Panel*>(panels[entry]);
    return all[(o * capacity + k) / Panel::nodes].node(static_cast<int>(k % Panel::nodes));
  }
};

// Each block evaluates one factor at the nodes of its observable.
struct FactorKernel {
  ModelView model;
  Source tables;
  MeshNodes nodes;
  Target densities, cumulative;  ///< [factor, node]
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const int factors = model.species * model.observables;
    const Index entry = block.rank() / factors;
    const int f = static_cast<int>(block.rank() % factors), o = f % model.observables;
    const Table table(model, tables[entry]);
    double* density = densities[entry] + f * nodes.capacity;
    Tile{block, entry, 0, nodes.size(entry, o)}.inspect([&](Index k) {
      density[k] = factor_density(model, table, f, nodes.at(entry, o, k).x);
      if (!(density[k] >= 0))
        record(faults, entry, ModelFault::code(ModelFault::negative_shape, f));
    });
    block.barrier();
    if (block.lane() > 0) return;
    double sum = 0;
    for (Index k = 0; k < nodes.size(entry, o); ++k)
      cumulative[entry][f * nodes.capacity + k] = sum += nodes.at(entry, o, k).weight * density[k];
  }
};

struct PointKernel {
  ModelView model;
  Source tables;
  MeshNodes nodes;
  Source densities, cumulative, fitted;
  bool is_sampled;
  FaultSink faults;
  Target columns[ModelLimits::observables + 1];  ///< the last is for the weights

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry;
    const Table table(model, tables[entry]);
    const double scale = model.extended ? 1 : *fitted[entry] / table.expected();
    tile.inspect([&](Index i) {
      for (int o = 0; o <= model.observables; ++o) columns[o][entry][i] = 0;
      for (int o = 0; o < model.observables; ++o) {
        if (nodes.size(entry, o) == 0) return;
      }
      Index chosen[ModelLimits::observables] = {};
      double volume = is_sampled ? sample(entry, i, chosen) : enumerate(entry, i, chosen);
      if (volume == 0) return;
      for (int o = 0; o < model.observables; ++o) {
        columns[o][entry][i] = nodes.at(entry, o, chosen[o]).x;
        volume /= model.interval(0, o).high - model.interval(0, o).low;
      }
      const SpeciesSum sum(model, table, [&](int f, int o) {
        return densities[entry][f * nodes.capacity + chosen[o]];
      });
      if (sum.is_negative()) record(faults, entry, sum.fault(model, columns[0][entry][i]));
      columns[model.observables][entry][i] = scale * volume * Kokkos::fmax(sum.value, 0.0);
    });
  }

  // This function and the next choose a node of each observable for row i. They return the volume
  // that the point stands for, which is 0 for a spare row.
  KOKKOS_FUNCTION double enumerate(Index entry, Index i, Index* chosen) const {
    double volume = 1;
    for (int o = 0; o < model.observables; i /= nodes.size(entry, o++)) {
      chosen[o] = i % nodes.size(entry, o);
      volume *= nodes.at(entry, o, chosen[o]).weight;
    }
    return i == 0 ? volume : 0;
  }

  KOKKOS_FUNCTION double sample(Index entry, Index i, Index* chosen) const {
    for (int o = 0; o < model.observables; ++o) {
      const int f = static_cast<int>(i / lattice_points) * model.observables + o;
      if (!(mass(entry, f) > 0)) return 0;
      const double* row = cumulative[entry] + f * nodes.capacity;
      const double wanted = lattice(i % lattice_points, o) * mass(entry, f);
      Index low = 0, high = nodes.size(entry, o) - 1;
      while (low < high) {
        const Index middle = (low + high) / 2;
        row[middle] < wanted ? low = middle + 1 : high = middle;
      }
      chosen[o] = low;
    }
    double points_per_volume = 0;
    for (int j = 0; j < model.species; ++j) {
      double own = lattice_points;
      for (int o = 0, f = j * model.observables; o < model.observables; ++o, ++f) {
        const double density = densities[entry][f * nodes.capacity + chosen[o]];
        own *= mass(entry, f) > 0 ? density / mass(entry, f) : 0;
      }
      points_per_volume += own;
    }
    return 1 / points_per_volume;
  }

  // Returns the integral of factor f over its mesh.
  KOKKOS_FUNCTION double mass(Index entry, int f) const {
    return cumulative[entry][f * nodes.capacity + nodes.size(entry, f % model.observables) - 1];
  }
};

// The node's inputs are the model's, followed by the panels, their counts and the number of fitted
// events.
void place_points(const Context& context, const Frame& frame, bool is_sampled) {
  const auto& model = state_of<DeviceModel>(frame);
  const ModelView& view = model.view();
  const Index batch = frame.out[0].batch, factors = view.species * view.observables;
  const Tables tables(context, model, frame);
  const ConstArrayRef& panels = frame.in.end()[-3];
  const MeshNodes nodes{panels, frame.in.end()[-2], panels.shape[1] * Panel::nodes};
  const ScratchArray densities(context, {factors, nodes.capacity}, batch);
  const ScratchArray cumulative(context, {factors, nodes.capacity}, batch);
  const FaultSink faults = context.faults(batch, ModelFault::messages);
  for_each_block("knode::asimov::factors", context, batch * factors,
                 batch * factors * nodes.capacity * transcendental,
                 FactorKernel{view, tables.ref, nodes, densities.ref, cumulative.ref, faults});
  PointKernel kernel{view,           tables.ref,      nodes,      densities.ref,
                     cumulative.ref, frame.in.back(), is_sampled, faults};
  std::ranges::copy(frame.out, kernel.columns);
  for_each_tile("knode::asimov::points", context,
                {batch, frame.out[0].size(), factors * transcendental}, kernel);
}

}  // namespace

Value add_asimov_data(const std::shared_ptr<const Plan>& plan, const Value& fitted,
                      const Largest& largest) {
  constexpr double most_points = 1 << 21, largest_error = 1e-5;
  Graph& graph = fitted.graph();
  PanelMesh mesh = add_mesh(graph, plan, most_points);
  const double points = largest(mesh.points);
  // A lattice cannot improve on the rule of a single observable.
  const bool is_sampled =
      plan->observables.size() > 1 && (points > most_points || largest(mesh.error) > largest_error);
  if (is_sampled) mesh = add_mesh(graph, plan, infinity);

  Node node = model_node("asimov_data", plan);
  node.inputs.insert(node.inputs.end(), {mesh.panels, mesh.counts, fitted});
  node.outputs.assign(
      plan->observables.size() + 1,
      Shape{is_sampled ? plan->species * lattice_points : static_cast<Index>(points)});
  node.forward = [is_sampled](const Context& context, const Frame& frame) {
    place_points(context, frame, is_sampled);
  };
  return graph.add(std::move(node));
}

}  // namespace knode::detail::pdf
