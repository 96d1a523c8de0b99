// A cut moves the events that fail it outside every range, where all passes already leave them out.

#include <knode/core/detail/launch.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/pdf/detail/dataset.hpp>

#include <algorithm>

namespace knode::detail::pdf {
namespace {

// Returns a copy of the column in which the events that fail the cut have the value `filler`.
Value replace_failing(const Value& column, const Value& cut, double filler) {
  const auto forward = [filler](const Context& context, const Frame& frame) {
    static constexpr const char* message[] = {"the cut is NaN in row {0}"};
    const Source x = frame.in[0], passes = frame.in[1];
    const Target out = frame.out[0];
    const FaultSink faults = context.faults(frame.out[0].batch, message);
    for_each_tile(
        "knode::pdf::cut", context, {frame.out[0].batch, frame.out[0].size()},
        KOKKOS_LAMBDA(const Tile& tile) {
          const Index b = tile.entry;
          tile.inspect([&](Index i) {
            if (Kokkos::isnan(passes[b][i])) record(faults, b, i);
            out[b][i] = passes[b][i] != 0 ? x[b][i] : filler;
          });
        });
  };
  return cut.graph().add(
      {.op = "cut", .inputs = {column, cut}, .outputs = {column.shape()}, .forward = forward});
}

// Returns whether the cut uses the column. Several columns may be ports of one node, so it is not
// enough to look for the column's node among the ancestors of the cut.
bool is_computed_from(const Value& cut, const Value& column) {
  const std::vector<bool> used = graph::ancestors(cut.graph(), {cut});
  for (int n = column.node() + 1; n <= cut.node(); ++n) {
    if (used[n] && std::ranges::count(cut.graph().vertex(n).node.inputs, column) > 0) return true;
  }
  return cut == column;
}

}  // namespace

void apply_cut(Dataset& data, const Value& cut) {
  require(!graph::depends_on_free_parameters(cut), "the cut cannot depend on a free parameter");
  for (std::size_t k = 0; k < data.columns.size(); ++k) {
    const bool is_observable = k < data.domain->observables.size();
    if (is_observable && is_computed_from(cut, data.columns[k]))
      data.cut_observables.push_back(data.domain->observables[k].name);
    data.columns[k] = replace_failing(data.columns[k], cut, is_observable ? infinity : 1);
  }
  data.cut = cut;
}

}  // namespace knode::detail::pdf
