#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/formula.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/graph/detail/layout.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/log_determinant.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>
#include <knode/statistics/detail/quadratic_form.hpp>
#include <knode/statistics/detail/weighted_counts.hpp>

namespace knode::detail::statistics {
namespace {

// Counts of the expectation in the second input or, without one, unit normals.
void draw(const Context& context, const Frame& frame, std::uint64_t seed) {
  static constexpr const char* messages[] = {"bin {0}: the expectation is negative or not finite"};
  const ArrayRef& out = frame.out[0];
  const Source toy = frame.in[0], mu = graph::optional_input(frame, 1);
  const Target result = out;
  const FaultSink faults = context.faults(out.batch, messages);
  for_each_tile(
      "knode::toys::draw", context, {out.batch, out.size(), 16 * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          Draws draws(seed, *toy[b], i);
          if (mu && !(mu[b][i] >= 0 && mu[b][i] < infinity)) return record(faults, b, i);
          result[b][i] = mu ? draws.poisson(mu[b][i]) : draws.normal();
        });
      });
}

Value add_draw(graph::ToyBuilder& builder, Index bins, const Value& mu = {}) {
  Node node{
      .op = mu ? "draw_counts" : "draw_normals", .inputs = {builder.toy}, .outputs = {{bins}}};
  if (mu) node.inputs.push_back(mu);
  node.forward = [seed = builder.next_seed()](const Context& c, const Frame& f) {
    draw(c, f, seed);
  };
  return builder.drawing.graph().add(std::move(node));
}

Value drawn_data(graph::ToyBuilder& builder, const BinnedData& data) {
  Graph& graph = builder.drawing.graph();
  const auto flat = [&](const Value& value) { return reshape(builder.drawing(value), {-1}); };
  const Value mu = flat(data.mu);
  const Index bins = mu.shape().size();
  if (builder.kind == ToyKind::asimov) return mu;
  const bool as_counts = builder.kind == ToyKind::natural && data.counts;
  if (builder.kind == ToyKind::poisson || (as_counts && !data.covariance))
    return add_draw(builder, bins, mu);

  const Value normals = add_draw(builder, bins);
  if (as_counts) {
    // Systematic shifts alone have a singular covariance. A little more makes it definite.
    const Value shifts = builder.drawing(data.covariance);
    const Value margin = formula(graph, "1e-9 * v + 1e-200", {{"v", linalg::diagonal(shifts)}});
    const Value shift = matrix_product({cholesky(plus_diagonal(shifts, margin)), normals});
    return add_draw(builder, bins,
                    formula(graph, "max(mu + shift, 0)", {{"mu", mu}, {"shift", shift}}));
  }
  Value variance = data.counts ? mu : data.variance ? flat(data.variance) : graph.constant(0.0);
  if (data.covariance) {
    const Value covariance = builder.drawing(data.covariance);
    if (builder.kind != ToyKind::gaussian)
      return sum({mu, matrix_product({cholesky(plus_diagonal(covariance, variance)), normals})});
    variance = sum({variance, linalg::diagonal(covariance)});
  }
  return formula(graph, "mu + sqrt(variance) * z",
                 {{"mu", mu}, {"variance", variance}, {"z", normals}});
}

}  // namespace

Value observe(const Value& statistic, const BinnedData& data) {
  const Value result = account_for_weights(statistic, data);
  const auto simulate = [=](graph::ToyBuilder& builder) {
    require(!graph::depends_on_free_parameters(data.n),
            "toys cannot draw data that depends on a free parameter; the expectation comes first");
    const Value input = builder.feed(drawn_data(builder, data));
    for (const Value& n : {graph::storage_of(data.n), data.n})
      builder.fitting.replace(n, input.graph().view(input, n.shape()));
    builder.fitting.replace(result, builder.fitting(statistic));
  };
  statistic.graph().observe({result, {data.mu}, simulate, graph::storage_of(data.n)});
  return result;
}

}  // namespace knode::detail::statistics
