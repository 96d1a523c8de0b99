#include <knode/core/detail/launch.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/dataset.hpp>

namespace knode::detail::pdf {
namespace {

struct ProjectionKernel {
  ModelView model;
  int observable, bins;
  Source tables, edges, intervals, event_counts;
  Target expected;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Table table(model, tables[tile.entry]);
    const double* edge = edges[tile.entry];
    const double scale =
        model.extended ? 1
                       : event_counts[tile.entry][CountTerms::sum_of_weights] / table.expected();
    tile.inspect([&](Index i) {
      const int j = static_cast<int>(i / bins), bin = static_cast<int>(i % bins);
      double sum = 0;
      for (int region = model.first_fitted(); region < model.regions; ++region) {
        const double* ends = intervals[tile.entry] + 2 * (region - model.first_fitted());
        sum += table.coverage(j, region, observable) *
               probability(model, table, j * model.observables + observable,
                           Kokkos::max(edge[bin], ends[0]), Kokkos::min(edge[bin + 1], ends[1]));
      }
      expected[tile.entry][i] = scale * table.yield(j) * sum;
    });
  }
};

}  // namespace

Value add_model_projection(const std::shared_ptr<const Dataset>& data, int observable,
                           const Value& edges, const std::vector<Interval>& intervals) {
  const int bins = static_cast<int>(edges.shape().size()) - 1;
  Node node = model_node("project_model", data->plan);
  node.inputs.insert(node.inputs.end(),
                     {edges, edges.graph().constant(table_of(intervals)), data->event_counts});
  node.outputs = {{data->plan->species, bins}};
  node.forward = [=](const Context& context, const Frame& frame) {
    const auto& model = state_of<DeviceModel>(frame);
    const Tables tables(context, model, frame);
    const ArrayRef& out = frame.out[0];
    for_each_tile("knode::pdf::project", context, {out.batch, out.size(), area_cost},
                  ProjectionKernel{model.view(), observable, bins, tables.ref, frame.in.end()[-3],
                                   frame.in.end()[-2], frame.in.back(), out});
  };
  return edges.graph().add(std::move(node));
}

}  // namespace knode::detail::pdf
