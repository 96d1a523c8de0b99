#include <knode/core/detail/launch.hpp>
#include <knode/density/detail/panels.hpp>
#include <knode/spectra/detail/legendre.hpp>

#include <algorithm>

namespace knode::detail::density {
namespace {

// Each block makes the mesh of one row. The inputs are the rule's nodes and weights, the two ends,
// a centre and a width for each peak, the roots, and the other kinks.
struct PanelKernel {
  enum Input { nodes_input, weights_input, low_input, high_input, first_peak };

  Rule rule;
  int peaks, roots, input_count, edge_count;
  Index rows;
  Source inputs[PanelInputs::most_arrays];
  int counts[PanelInputs::most_arrays];
  bool by_row[PanelInputs::most_arrays];
  Target unsorted, points, weights, edges;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank() / rows, row = block.rank() % rows;
    const auto input = [&](int k) { return inputs[k][entry] + (by_row[k] ? row * counts[k] : 0); };
    const double low = *input(low_input), high = *input(high_input);
    const int first_kink = first_peak + 2 * peaks;

    double* found = unsorted[entry] + row * edge_count;
    int next = 0;
    const auto add = [&](int count, auto place) {
      block.for_each(0, count, [&](Index k) {
        const double x = place(static_cast<int>(k));
        found[next + k] = x > low ? (x < high ? x : high) : low;
      });
      next += count;
    };
    add(rule.equal_panels + 1, [&](int k) {
      return k == rule.equal_panels ? high : low + (high - low) * k / rule.equal_panels;
    });
    for (int p = first_peak; p < first_kink; p += 2) {
      const double center = *input(p), width = Kokkos::abs(*input(p + 1));
      const double from = Kokkos::asinh((low - center) / width),
                   to = Kokkos::asinh((high - center) / width);
      add(rule.peak_panels, [&](int k) {
        return center + width * std::sinh(from + (to - from) * (k + 1) / (rule.peak_panels + 1));
      });
    }
    for (int k = first_kink; k < input_count; ++k)
      add(counts[k], [&](int i) { return input(k)[i]; });
    block.barrier();

    // Sort the edges: an edge's position is the number of edges that come before it.
    double* sorted = edges[entry] + row * edge_count;
    Tile{block, entry, 0, edge_count}.inspect([&](Index e) {
      Index before = 0;
      for (Index k = 0; k < e; ++k) before += found[k] <= found[e] ? 1 : 0;
      for (Index k = e + 1; k < edge_count; ++k) before += found[k] < found[e] ? 1 : 0;
      sorted[before] = found[e];
    });
    block.barrier();

    const Index first = row * (edge_count - 1) * rule.order;
    const double *nodes = input(nodes_input), *node_weights = input(weights_input);
    Tile{block, entry, 0, edge_count - 1}.inspect([&](Index panel) {
      const double a = sorted[panel], b = sorted[panel + 1];
      int crowded = !rule.crowds_ends ? 0 : a == low ? -1 : b == high ? 1 : 0;
      for (int k = first_kink; k < first_kink + roots; ++k)
        crowded = a == *input(k) ? -1 : b == *input(k) ? 1 : crowded;
      double* x = points[entry] + first + panel * rule.order;
      double* w = weights[entry] + first + panel * rule.order;
      for (int k = 0; k < rule.order; ++k) {
        const double t = (1 + nodes[k]) / 2, s = 1 - t;
        x[k] = crowded > 0 ? b - (b - a) * s * s : a + (b - a) * (crowded < 0 ? t * t : t);
        w[k] = (b - a) * node_weights[k] * (crowded > 0 ? s : crowded < 0 ? t : 0.5);
      }
    });
  }
};

}  // namespace

Panels add_panels(const PanelInputs& given, const Shape& rows, const Rule& rule) {
  Graph& graph = given.low.graph();
  const auto [nodes, weights] = spectra::legendre_rule(rule.order);
  std::vector<PanelInputs::Kinks> all{{graph.constant(nodes), rule.order},
                                      {graph.constant(weights), rule.order},
                                      {given.low, 1},
                                      {given.high, 1}};
  for (const auto& [center, width] : given.peaks) all.insert(all.end(), {{center, 1}, {width, 1}});
  for (const Value& root : given.roots) all.push_back({root, 1});
  all.insert(all.end(), given.kinks.begin(), given.kinks.end());
  require(std::ssize(all) <= PanelInputs::most_arrays,
          "a numerical integral has too many peaks and kinks: it can follow about ",
          PanelInputs::most_arrays / 2, " of them");

  PanelKernel kernel{rule,
                     static_cast<int>(given.peaks.size()),
                     static_cast<int>(given.roots.size()),
                     static_cast<int>(all.size()),
                     0,
                     rows.size()};
  Index panels = rule.equal_panels + Index{kernel.peaks} * rule.peak_panels + kernel.roots;
  for (const PanelInputs::Kinks& kinks : given.kinks) panels += kinks.count;
  constexpr Index most_panels = 1 << 16;
  require(panels <= most_panels, "a numerical integral can have at most ", most_panels,
          " panels along an observable, not ", panels);
  kernel.edge_count = static_cast<int>(panels) + 1;

  Node node{.op = "mesh", .outputs = {rows, rows, rows}, .stops_gradient = true};
  for (int k = 0; const auto& [places, count] : all) {
    node.inputs.push_back(places);
    kernel.counts[k] = static_cast<int>(count);
    kernel.by_row[k++] = places.shape().size() > count;
  }
  for (int k = 0; k < 3; ++k) node.outputs[k].push_back(k < 2 ? panels * rule.order : panels + 1);
  node.forward = [kernel](const Context& context, const Frame& frame) {
    const ArrayRef& edges = frame.out[2];
    const ScratchArray unsorted(context, edges.shape, edges.batch);
    PanelKernel own = kernel;
    std::ranges::copy(frame.in, own.inputs);
    own.unsorted = unsorted.ref, own.points = frame.out[0], own.weights = frame.out[1],
    own.edges = edges;
    for_each_block("knode::density::mesh", context, edges.batch * own.rows,
                   edges.batch * frame.out[0].size() * transcendental, own);
  };
  const Value first = graph.add(std::move(node));
  return {first, first.with_port(1), first.with_port(2)};
}

}  // namespace knode::detail::density
