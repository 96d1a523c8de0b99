#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/linalg/transpose.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/pdf/unbinned.hpp>

#include <cmath>

namespace knode {
namespace {

using namespace detail;
using namespace detail::pdf;

// Enough chunks to fill a GPU many times over, and each long enough to outweigh its exact addition.
Index chunk_of(Index total) {
  constexpr Index shortest = Sample::shortest_chunk, most_chunks = 1 << 14;
  static_assert(most_chunks <= ExactSum::most_terms);
  return std::max(shortest, round_up(ceil_div(total, most_chunks), shortest));
}

// Element or row `position` of an array.
Value part(const Value& array, Index position) {
  const Shape shape = array.shape();
  return array.graph().view(slice(array, {.start = position, .stop = position + 1}),
                            Shape(std::span(shape.begin() + 1, shape.end())));
}

Value count_of(const Dataset& data, Index position) {
  return data.census.graph().declare_integer(part(data.census, position));
}

// Shares the rows out, and has them checked.
void arrange(Dataset& data, std::optional<Index> total, bool drop_nan) {
  const Split& split = data.columns[0].graph().split();
  const Index held = data.columns[0].shape().size();
  data.total = total.value_or(held);
  data.rows = own_rows(split, data.total);
  data.chunk = chunk_of(data.total);
  data.spans_ranks = split.spans_ranks();
  if (total) {
    require(held == data.rows.size(), "this rank has ", data.rows.size(), " of the ", data.total,
            " events, but its columns hold ", held);
    data.first_held = data.rows.first;
  }
  data.census = add_census(std::make_shared<Dataset>(data), drop_nan);
}

std::shared_ptr<const Plan> copy_of(const Plan& original, graph::GraphCopy& copy) {
  const auto plan = std::make_shared<Plan>(original);
  for (Value& input : plan->inputs) input = copy(input);
  return plan;
}

// The same likelihood of columns with room for any toy's events.
Value toy_likelihood(graph::ToyBuilder& builder, const Dataset& real) {
  require(!real.is_weighted(), "toys cannot draw the weights of events");
  require(builder.kind != ToyKind::asimov, "single events have no Asimov form");
  Graph& graph = builder.drawing.graph();
  const auto plan = copy_of(*real.plan, builder.drawing);
  const Value size =
      add_toy_size(plan, plan->extended ? graph.constant(0.0)
                                        : part(builder.drawing(real.census), CensusTerms::inside));
  // A Poisson number passes this in fewer than one of 10^13 toys.
  const double most = builder.largest(size), rows = most + 7.5 * std::sqrt(most) + 20;
  require(rows <= ModelLimits::events, "a toy would have ", most, " events, but a likelihood ",
          "takes at most ", ModelLimits::events);
  const Value events =
      add_events(graph, plan, static_cast<Index>(rows), builder.next_seed(), builder.toy, size);

  const auto toy = std::make_shared<Dataset>();
  toy->plan = copy_of(*real.plan, builder.fitting);
  for (int o = 0; o < std::ssize(real.columns); ++o)
    toy->columns.push_back(builder.feed(events.with_port(o)));
  arrange(*toy, {}, false);
  return add_nll(toy);
}

}  // namespace

Split::Rows own_rows(const Split& split, Index total) {
  require(total >= 0 && total <= ModelLimits::events, "a likelihood takes at most ",
          ModelLimits::events, " events, not ", total);
  return split.rows(total, chunk_of(total));
}

UnbinnedLikelihood::UnbinnedLikelihood(Graph& graph, const Model& model, const EventData& events) {
  const auto data = std::make_shared<Dataset>();
  data->plan = std::make_shared<Plan>(make_plan(graph, model, events.ranges));
  for (const auto& [name, column] : events.columns) data->plan->position_of(name);
  const auto add_column = [&](const std::string& what, const Value& column) {
    graph.check_owns(data->columns.emplace_back(column));
    const Index size = column.shape().size(), first_size = data->columns[0].shape().size();
    require(column.shape().squeezed().rank() <= 1, what, " must be a vector, not of shape ",
            column.shape());
    require(size == first_size, "there are ", first_size, " events in '", model.observables[0].name,
            "' but ", size, " in ", what);
  };
  for (const auto& [name, range] : model.observables) {
    add_column("'" + name + "'",
               events.columns.contains(name) ? events.columns.at(name) : graph[name]);
  }
  if (events.weights) add_column("the weights", events.weights);
  arrange(*data, events.total, events.drop_nan);
  data_ = data;
}

Value UnbinnedLikelihood::nll() const {
  const Value nll = add_nll(data_);
  nll.graph().observe({nll, data_->plan->inputs, [nll, data = data_](graph::ToyBuilder& builder) {
                         builder.fitting.replace(nll, toy_likelihood(builder, *data));
                       }});
  warn_of_negative_densities(nll, data_->plan);
  return nll;
}

Value UnbinnedLikelihood::inside() const { return count_of(*data_, CensusTerms::inside); }
Value UnbinnedLikelihood::outside() const { return count_of(*data_, CensusTerms::outside); }
Value UnbinnedLikelihood::dropped() const { return count_of(*data_, CensusTerms::dropped); }

Projection UnbinnedLikelihood::project(const std::string& observable, Index bins) const {
  constexpr int most_bins = ModelLimits::slots / 2;
  require(bins >= 1 && bins <= most_bins, "a projection has 1 to ", most_bins, " bins, not ", bins);
  Graph& graph = data_->census.graph();
  const int o = data_->plan->position_of(observable);
  const auto [low, high] = data_->plan->observables[o].range;
  const Value edges = graph.constant(linspace(low, high, bins + 1));
  const Value sums = add_histogram(data_, o, edges),
              species = add_model_projection(data_, o, edges);
  return {edges, part(sums, 0), knode::sqrt(part(sums, 1)), sum_axis(species, 0), species};
}

// As in Pivk and Le Diberder's sPlot: the ratios times the inverse of their matrix.
Value UnbinnedLikelihood::sweights() const {
  require(data_->plan->extended, "sWeights need an extended model");
  const Value matrix = add_ratios(data_), whitening = linalg::whitening_matrix(matrix);
  const Value covariance = matrix_product({transpose(whitening), whitening});
  return add_all_rows(data_, matrix_product({matrix.with_port(1), covariance}));
}

}  // namespace knode
