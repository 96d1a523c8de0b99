#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/grid_fits.hpp>
#include <knode/inference/warnings.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::inference;

Vector evaluate_grid(const Graph& graph, const Variables& variables, const ScanOptions& options) {
  const Index n = variables.size();
  const Campaign campaign("points", static_cast<double>(variables.shape.size()), 1);
  EvaluatorOptions settings{.time_nodes = static_cast<bool>(options.inspect)};
  settings.batch = campaign_batch(
      graph, options, campaign.total,
      Evaluator::entry_bytes(
          graph, DeviceEvaluator::with_variables(graph, variables.positions, settings)));
  DeviceEvaluator evaluator(graph, variables.positions, settings);
  const Buffer points("knode::scan::points", settings.batch * n),
      values("knode::scan::values", settings.batch);
  Vector objective =
      campaign.run(options, settings.batch, [&](Index first, Index count, std::span<double> rows) {
        Vector batch(count * n);
        for (Index k = 0; k < count; ++k)
          variables.place(first + k, std::span(batch).subspan(k * n, n));
        copy_to_device(default_space(), points.data(), batch.data(), std::span(batch).size_bytes());
        evaluator.evaluate({points.data(), {n}, count}, {values.data(), {}, count});
        copy_to_host(default_space(), rows.data(), values.data(), rows.size_bytes());
      });
  if (options.inspect) options.inspect(evaluator.evaluator());
  return objective;
}

}  // namespace

ScanResult scan(const Graph& graph, const Grid& grid, const ScanOptions& options) {
  require(!grid.empty(), "the grid has no axis");
  const Variables variables(graph, grid, options.profile);
  ScanResult result{grid};
  if (options.profile) {
    Shape shape = variables.shape;
    shape.push_back(variables.size());
    GridFits fits(graph, variables, options);
    Profile profile = fits.profile(options, true);
    if (options.inspect) options.inspect(fits.evaluator());
    result.names = variables.names;
    for (const double offset : variables.offsets) result.values_blind.push_back(offset != 0);
    result.objective = {variables.shape, std::move(profile.values)};
    result.values = {shape, std::move(profile.points)};
  } else {
    result.objective = HostArray(variables.shape, evaluate_grid(graph, variables, options));
  }
  result.failed =
      std::ranges::count_if(result.objective.values(), [](double x) { return std::isnan(x); });
  result.warnings = scan_warnings(graph);
  result.blind = variables.are_blind(variables.scanned);
  result.weighted = !detail::graph::weighted_nodes(graph).empty();
  return result;
}

Index detail::inference::lowest_point(std::span<const double> values) {
  const auto is_lower = [](double a, double b) { return a < b || std::isnan(b); };
  return std::ranges::min_element(values, is_lower) - values.begin();
}

}  // namespace knode
