// A likelihood evaluates a density only where there are events. Elsewhere a fit can make the
// density negative, which lowers its integral and so raises its normalised value at the events. The
// node in this file searches the whole range for negative values.

#include <knode/core/detail/launch.hpp>
#include <knode/pdf/detail/area.hpp>
#include <knode/pdf/detail/dataset.hpp>

namespace knode::detail::pdf {
namespace {

constexpr int cells = 2048;

// Each block searches one curve. The first curves are the factors. One more curve follows for each
// observable, which is the whole model integrated over the other observables.
struct NegativeRangeKernel {
  ModelView model;
  Source tables;
  Target ranges;  ///< [curve, 2]: the first range in which it is negative, or NaN

  KOKKOS_FUNCTION int curves() const { return (model.species + 1) * model.observables; }

  // This function is not inlined, so that the kernel has the code of all shapes only once.
  KNODE_OUTLINE static bool is_negative(const ModelView& model, const Table& table, int curve,
                                        double x) {
    const int own = curve / model.observables, o = curve % model.observables;
    const bool is_whole = own == model.species;
    double sum = 0, total = 0;
    KNODE_NO_UNROLL
    for (int j = is_whole ? 0 : own; j < (is_whole ? model.species : own + 1); ++j) {
      const double yield = is_whole ? table.yield(j) : Kokkos::abs(table.yield(j));
      sum += yield * factor_density(model, table, j * model.observables + o, x);
      total += Kokkos::abs(yield);
    }
    constexpr double rounding = 1e-9;  // of the mean density
    const Limits range = model.interval(0, o);
    return sum * (range.high - range.low) < -rounding * total;
  }

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank() / curves();
    const int curve = static_cast<int>(block.rank() % curves());
    const Table table(model, tables[entry]);
    const Limits range = model.interval(0, curve % model.observables);
    const auto negative_at = [&](int edge) {
      return is_negative(model, table, curve, range.edge(edge, cells));
    };
    double found = 0;
    Tile{block, entry, 0, cells + 1}.inspect(
        [&](Index edge) { found += negative_at(static_cast<int>(edge)) ? 1 : 0; });
    found = block.combine(found);
    if (block.lane() > 0) return;
    double* ends = ranges[entry] + 2 * curve;
    ends[0] = ends[1] = not_a_number;
    if (found == 0) return;

    // A negative value is rare, so a single lane searches again to find its range.
    int first = 0;
    while (first < cells && !negative_at(first)) ++first;
    int last = first;
    while (last < cells && negative_at(last + 1)) ++last;
    const auto border = [&](int inner, int outer) {
      double in = range.edge(inner, cells), out = range.edge(outer, cells);
      KNODE_NO_UNROLL
      for (int round = 0; round < 20 && inner != outer; ++round) {
        const double middle = (in + out) / 2;
        (is_negative(model, table, curve, middle) ? in : out) = middle;
      }
      return in;
    };
    ends[0] = border(first, first > 0 ? first - 1 : first);
    ends[1] = border(last, last < cells ? last + 1 : last);
  }
};

void find_negative_ranges(const Context& context, const Frame& frame) {
  const auto& model = state_of<DeviceModel>(frame);
  const Tables tables(context, model, frame);
  const ArrayRef& out = frame.out[0];
  const Index blocks = out.batch * out.shape[0];
  for_each_block("knode::pdf::negative_ranges", context, blocks, blocks * cells * transcendental,
                 NegativeRangeKernel{model.view(), tables.ref, out});
}

std::string where(const Interval& range, double from, double to) {
  const auto shown = [&](double x) { return format_resolved(x, (range.high - range.low) / 10, 3); };
  if (to == range.high) return "above " + shown(from);
  return from == range.low ? "below " + shown(to) : text("from ", shown(from), " to ", shown(to));
}

std::vector<std::string> warnings_of(const Plan& plan, const HostArray& ranges) {
  const int observables = static_cast<int>(plan.observables.size());
  const int factors = plan.species * observables;
  std::vector<std::string> warnings;
  for (int curve = 0; curve < factors + observables; ++curve) {
    if (curve == factors && !warnings.empty()) break;  // the factors explain it
    if (std::isnan(ranges[2 * curve])) continue;
    const auto& [name, range] = plan.observables[curve % observables];
    const bool is_factor = curve < factors;
    warnings.push_back(
        text(is_factor ? plan.describe(curve) : "the sum of the species along '" + name + "'",
             " is negative ", where(range, ranges[2 * curve], ranges[2 * curve + 1]),
             ", so it is no density and a fit is biased; limit ",
             is_factor ? "its parameters, or use a shape that stays positive" : "the yields"));
  }
  return warnings;
}

}  // namespace

void warn_of_negative_densities(const Value& nll, const std::shared_ptr<const Plan>& plan) {
  Node node = model_node("negative_ranges", plan);
  node.outputs = {{(plan->species + 1) * std::ssize(plan->observables), 2}};
  node.forward = find_negative_ranges;
  Graph& graph = nll.graph();
  graph.caution({nll, graph::Caution::Occasion::point,
                 [plan](const HostArray& ranges) { return warnings_of(*plan, ranges); },
                 graph.add(std::move(node))});
}

}  // namespace knode::detail::pdf
