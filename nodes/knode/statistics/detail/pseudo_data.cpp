#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/log_determinant.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>
#include <knode/statistics/detail/quadratic_form.hpp>
#include <knode/statistics/detail/weighted_counts.hpp>
#include <knode/statistics/observe.hpp>

namespace knode::detail::statistics {
namespace {

enum class Distribution { uniform, normal, poisson };

// Counts have their expectation in the second input.
void draw(const Context& context, const Frame& frame, Distribution kind, std::uint64_t seed) {
  static constexpr const char* messages[] = {"bin {0}: the expectation is negative or not finite"};
  const ArrayRef& out = frame.out[0];
  const Source toy = frame.in[0], mu = graph::optional_input(frame, 1);
  const Target result = out;
  const FaultSink faults = context.faults(out.batch, messages);
  const bool is_uniform = kind == Distribution::uniform;
  for_each_tile(
      "knode::toys::draw", context, {out.batch, out.size(), 16 * transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          Draws draws(seed, *toy[b], i);
          if (mu && !(mu[b][i] >= 0 && mu[b][i] < infinity)) return record(faults, b, i);
          result[b][i] = mu ? draws.poisson(mu[b][i]) : is_uniform ? draws.next() : draws.normal();
        });
      });
}

class BuilderRandom final : public ToyRandom {
 public:
  explicit BuilderRandom(graph::ToyBuilder& builder) : builder_(builder) {}

  Value uniform(const Shape& shape) override {
    return add("draw_uniforms", Distribution::uniform, shape);
  }
  Value normal(const Shape& shape) override {
    return add("draw_normals", Distribution::normal, shape);
  }
  Value poisson(const Value& mu) override {
    return add("draw_counts", Distribution::poisson, mu.shape(), mu);
  }

 private:
  Value add(const char* op, Distribution kind, const Shape& shape, const Value& mu = {}) {
    Node node{.op = op, .inputs = {builder_.toy}, .outputs = {shape}};
    if (mu) node.inputs.push_back(mu);
    node.forward = [kind, seed = builder_.next_seed()](const Context& c, const Frame& f) {
      draw(c, f, kind, seed);
    };
    return builder_.drawing.graph().add(std::move(node));
  }

  graph::ToyBuilder& builder_;
};

// Returns the drawing graph's copy of a value, as a vector with an element for each bin of the
// data.
Value for_each_bin(graph::ToyBuilder& builder, const Value& value, const Shape& bins) {
  Value copy = builder.drawing(value);
  if (copy.shape().size() != bins.size())
    copy = sum({copy, copy.graph().constant(HostArray::zeros(bins))});
  return reshape(copy, {-1});
}

Value drawn_data(graph::ToyBuilder& builder, const BinnedData& data) {
  BuilderRandom random(builder);
  const Value mu = for_each_bin(builder, data.mu, data.n.shape());
  if (builder.kind == ToyKind::asimov) return mu;
  const bool as_counts = builder.kind == ToyKind::natural && data.counts;
  if (builder.kind == ToyKind::poisson || (as_counts && !data.covariance))
    return random.poisson(mu);

  const Value normals = random.normal(mu.shape());
  if (as_counts) {
    // Systematic shifts alone have a singular covariance. A small addition to its diagonal makes it
    // positive definite.
    const Value shifts = builder.drawing(data.covariance);
    const Value margin = 1e-9 * linalg::diagonal(shifts) + 1e-200;
    const Value shift = matrix_product({cholesky(plus_diagonal(shifts, margin)), normals});
    return random.poisson(max(mu + shift, 0));
  }
  Value variance = data.counts     ? mu
                   : data.variance ? for_each_bin(builder, data.variance, data.n.shape())
                                   : mu.graph().constant(0.0);
  if (data.covariance) {
    const Value covariance = builder.drawing(data.covariance);
    if (builder.kind != ToyKind::gaussian)
      return sum({mu, matrix_product({cholesky(plus_diagonal(covariance, variance)), normals})});
    variance = sum({variance, linalg::diagonal(covariance)});
  }
  return mu + sqrt(variance) * normals;
}

Value custom_data(graph::ToyBuilder& builder, const Value& data, std::vector<Value> model,
                  const ToyDraw& draw) {
  if (builder.kind == ToyKind::asimov || builder.kind == ToyKind::poisson)
    return drawn_data(builder, {model[0], data});
  require(builder.kind == ToyKind::natural,
          "the variance of its data is not known, so toys cannot draw them as Gaussian; use the "
          "kind 'natural'");
  for (Value& value : model) value = builder.drawing(value);
  BuilderRandom random(builder);
  const Value drawn = draw(model, random);
  require(drawn && &drawn.graph() == &builder.drawing.graph(),
          "the function that draws its data must return a value that is made of its arguments");
  require(drawn.shape().squeezed() == data.shape().squeezed(), "its data have the shape ",
          data.shape(), ", but those of a toy ", drawn.shape());
  return drawn;
}

// In a toy, `statistic` stands for `result`, and reads drawn(builder) in place of the data.
void add_observation(const Value& result, const Value& statistic, const Value& data,
                     const std::vector<Value>& model,
                     const std::function<Value(graph::ToyBuilder&)>& drawn,
                     const graph::LeastSquares& least_squares = {},
                     const graph::PoissonConstraint& constraint = {}) {
  const auto simulate = [=](graph::ToyBuilder& builder) {
    require(!graph::depends_on_free_parameters(data),
            "toys cannot draw data that depends on a free parameter; the expectation comes first");
    const Value input = builder.feed(drawn(builder));
    for (const Value& n : {graph::storage_of(data), data})
      builder.fitting.replace(n, input.graph().view(input, n.shape()));
    if (result != statistic) builder.fitting.replace(result, builder.fitting(statistic));
  };
  statistic.graph().observe(
      {result, model, simulate, graph::storage_of(data), least_squares, constraint});
}

void check_broadcasts(const char* function, const char* what, const Value& value,
                      const Value& data) {
  data.graph().check_owns(value);
  const Shape shape = value.shape(), bins = data.shape();
  require(shape.squeezed() == bins.squeezed() || broadcast(function, shape, bins) == bins, function,
          ": the data have the shape ", bins, " but the ", what, " ", shape);
}

void check_observed(const char* function, const Value& statistic, const Value& expectation,
                    const Value& data) {
  const Graph& graph = statistic.graph();
  graph.check_owns(data);
  require(statistic.shape().size() == 1, function,
          ": the statistic must be a scalar, not of shape ", statistic.shape());
  require(graph::ancestors(graph, {statistic})[graph::storage_of(data).node()], function,
          ": the statistic does not depend on the data");
  check_broadcasts(function, "expectation", expectation, data);
}

graph::LeastSquares least_squares_of(const BinnedData& data) {
  if (data.covariance) return {data.pulls};
  const Value variance = data.counts ? data.mu : data.variance;
  const Index bins = data.n.shape().size(), variances = variance.shape().size();
  if (graph::depends_on_free_parameters(data.n) || data.mu.shape().size() != bins ||
      (variances != 1 && variances != bins))
    return {};
  return {data.mu, variance};
}

// The variance of counts is that of the expectation, so the order of the two matters.
void warn_if_swapped(const Value& statistic, const BinnedData& data) {
  if (!data.counts || !graph::depends_on_free_parameters(data.n) ||
      graph::depends_on_free_parameters(data.mu))
    return;
  graph::add_warnings(statistic, graph::Caution::Occasion::fits,
                      {"its data depend on a free parameter but its expectation does "
                       "not; the expectation comes first, and the data second"});
}

}  // namespace

Value observe(const Value& statistic, const BinnedData& data) {
  warn_if_swapped(statistic, data);
  const Value result = account_for_weights(statistic, data);
  add_observation(
      result, statistic, data.n, {data.mu},
      [data](graph::ToyBuilder& builder) {
        // With this stiffness, a negative expectation in an empty bin lowers the objective by at
        // most 0.1.
        constexpr double stiffness = 10;
        if (data.stiffness && builder.kind != ToyKind::asimov)
          builder.fitting.replace(data.stiffness, builder.fitting.graph().constant(stiffness));
        return drawn_data(builder, data);
      },
      least_squares_of(data), data.constraint);
  return result;
}

}  // namespace knode::detail::statistics

namespace knode {

using namespace detail::statistics;

Value observe_poisson(const Value& statistic, const Value& expectation, const Value& data) {
  check_observed("observe_poisson", statistic, expectation, data);
  return observe(statistic, {.mu = expectation, .n = data, .is_builtin = false});
}

Value observe_gaussian(const Value& statistic, const Value& expectation, const Value& data,
                       const Operand& variance) {
  check_observed("observe_gaussian", statistic, expectation, data);
  const Value given = variance.in(statistic.graph());
  check_broadcasts("observe_gaussian", "variance", given, data);
  return observe(statistic, {.mu = expectation, .n = data, .counts = false, .variance = given});
}

Value observe_custom(const Value& statistic, const std::vector<Value>& model, const Value& data,
                     const ToyDraw& draw) {
  detail::require(!model.empty() && draw,
                  "observe_custom: it needs an expectation and a function that draws the data");
  check_observed("observe_custom", statistic, model[0], data);
  for (const Value& value : model) statistic.graph().check_owns(value);
  add_observation(statistic, statistic, data, model, [=](detail::graph::ToyBuilder& builder) {
    return custom_data(builder, data, model, draw);
  });
  return statistic;
}

}  // namespace knode
