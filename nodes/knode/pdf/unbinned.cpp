#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/likelihood.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/graph/detail/toy_builder.hpp>
#include <knode/linalg/cholesky.hpp>
#include <knode/linalg/matrix_product.hpp>
#include <knode/linalg/transpose.hpp>
#include <knode/pdf/detail/asimov.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/pdf/unbinned.hpp>

#include <algorithm>
#include <cmath>

namespace knode {

/// Holds a model in the form of a general density, which is built when it is first needed. A plain
/// model needs that form only for slices and maps.
struct detail::pdf::GeneralForm {
  Model model;
  std::map<std::string, Value> columns;
  std::unique_ptr<density::Likelihood> likelihood;

  density::Likelihood& get(const std::shared_ptr<const Dataset>& data) {
    if (!likelihood) likelihood = std::make_unique<density::Likelihood>(model, data, columns);
    return *likelihood;
  }
};

namespace {

using namespace detail;
using namespace detail::pdf;

// Returns the element or the row of an array at `position`.
Value part(const Value& array, Index position) {
  const Shape shape = array.shape();
  return array.graph().view(slice(array, {.start = position, .stop = position + 1}),
                            Shape(std::span(shape.begin() + 1, shape.end())));
}

Value count_of(const Dataset& data, Index position) {
  return data.event_counts.graph().declare_integer(part(data.event_counts, position));
}

std::shared_ptr<const Plan> copy_of(const Plan& original, graph::GraphCopy& copy) {
  const auto plan = std::make_shared<Plan>(original);
  for (Value& input : plan->inputs) input = copy(input);
  return plan;
}

using Regions = std::vector<std::vector<Limits>>;

std::vector<Interval> intervals_along(const Regions& regions, int observable) {
  std::vector<Interval> intervals;
  for (const std::vector<Limits>& box : regions)
    intervals.push_back({box[observable].low, box[observable].high});
  return intervals;
}

// Returns the parts of the fitted regions that lie in a slice.
Regions fitted_in(const Domain& domain, const SubRange& slice) {
  const std::vector<Limits> own = domain.limits_of(slice);
  Regions regions;
  for (std::vector<Limits> box : domain.fitted()) {
    for (std::size_t o = 0; o < box.size(); ++o)
      box[o] = {std::max(box[o].low, own[o].low), std::min(box[o].high, own[o].high)};
    if (std::ranges::all_of(box, [](Limits limits) { return limits.low < limits.high; }))
      regions.push_back(box);
  }
  require(!regions.empty(), "the slice lies outside the fitted sub-ranges");
  return regions;
}

std::vector<double> checked_edges(const Domain& domain, int observable, Index bins) {
  constexpr int most_bins = ModelLimits::slots / 2;
  require(bins >= 1 && bins <= most_bins, "a projection has 1 to ", most_bins, " bins, not ", bins);
  return domain.edges(observable, bins);
}

std::vector<Interval> union_of(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, {}, &Interval::low);
  std::vector<Interval> joined;
  for (const Interval& next : intervals) {
    if (joined.empty() || next.low > joined.back().high) joined.push_back(next);
    joined.back().high = std::max(joined.back().high, next.high);
  }
  return joined;
}

// Makes fits warn if the cut uses an observable. A cut on a conditional observable is harmless, and
// so is a cut that only removes events of categories that the model does not list.
void warn_of_cut_observables(const Value& nll, const Dataset& data, const GeneralForm& given) {
  for (const std::string& name : data.cut_observables) {
    if (std::ranges::count(given.model.conditional, name) > 0) continue;
    const std::vector warning{
        "its cut uses the observable '" + name +
        "', but the PDFs are still normalised on the whole range, which biases the "
        "fit if events in that range are cut; use the range or 'ranges' instead"};
    if (!given.model.categories.contains(name)) {
      graph::add_warnings(nll, graph::Caution::Occasion::fits, warning);
      continue;
    }
    const auto [column, passes] = Expression::inputs<2>();
    const Value lost =
        elementwise_sum("cut", {given.columns.at(name), data.cut},
                        density::is_among(column, given.model.categories.at(name)) & ~passes);
    nll.graph().caution({nll, graph::Caution::Occasion::point,
                         [warning](const HostArray& count) {
                           return count[0] > 0 ? warning : std::vector<std::string>();
                         },
                         lost});
  }
}

// Makes fits warn if there are events, but none of them is fitted.
void warn_of_losing_all_events(const Value& nll, const Dataset& data) {
  const auto warnings = [total = data.total](const HostArray& counts) -> std::vector<std::string> {
    if (total == 0 || counts[CountTerms::inside] > 0) return {};
    return {text("no event is left to fit, out of ", total,
                 "; check the cut, the ranges of the observables and the units of the data")};
  };
  nll.graph().caution({nll, graph::Caution::Occasion::point, warnings, data.event_counts});
}

// Returns a number of rows that has room for any toy whose mean size is at most `most`.
Index toy_rows(double most) {
  // A Poisson number exceeds this bound in fewer than one of 10^13 toys.
  const double rows = most + 7.5 * std::sqrt(most) + 20;
  require(rows <= ModelLimits::events, "a toy would have ", most, " events, but a likelihood ",
          "takes at most ", ModelLimits::events);
  return static_cast<Index>(rows);
}

// Builds the likelihood of the same model for a toy's events, or for Asimov data.
Value toy_likelihood(graph::ToyBuilder& builder, const Dataset& real, const GeneralForm& general,
                     const graph::Vertex& nll) {
  require(!real.is_weighted(), "toys cannot draw the weights of events");
  Graph& drawing = builder.drawing.graph();
  // The new nodes are named first, so that a fault in them points to the likelihood.
  const Largest largest = [&, first = drawing.size()](const Value& scalar) {
    drawing.label_nodes(first, nll.name, nll.place);
    return builder.largest(scalar);
  };
  if (!real.plan) {
    return general.likelihood->toy_nll(builder, [&](const Value& size) {
      return real.domain->extended ? toy_rows(largest(size))
                                   : static_cast<Index>(std::ceil(largest(size)));
    });
  }
  const auto plan = copy_of(*real.plan, builder.drawing);
  const Value fitted = plan->extended
                           ? drawing.constant(0.0)
                           : part(builder.drawing(real.event_counts), CountTerms::inside);
  const auto toy = std::make_shared<Dataset>();
  toy->domain = toy->plan = copy_of(*real.plan, builder.fitting);
  toy->is_asimov = builder.kind == ToyKind::asimov;
  const Value size = toy->is_asimov ? Value() : add_toy_size(plan, fitted);
  const Value events = toy->is_asimov ? add_asimov_data(plan, fitted, largest)
                                      : add_events(drawing, plan, toy_rows(largest(size)),
                                                   builder.next_seed(), builder.toy, size);
  for (int port = 0; port < std::ssize(real.columns) + (toy->is_asimov ? 1 : 0); ++port)
    toy->columns.push_back(builder.feed(events.with_port(port)));
  toy->arrange({}, false);
  return add_nll(toy);
}

}  // namespace

Split::Rows own_rows(const Split& split, Index total) {
  require(total >= 0 && total <= ModelLimits::events, "a likelihood takes at most ",
          ModelLimits::events, " events, not ", total);
  return split.rows(total, chunk_of(total));
}

UnbinnedLikelihood::UnbinnedLikelihood(Graph& graph, const Model& model, const EventData& events)
    : general_(std::make_shared<GeneralForm>(GeneralForm{model, events.columns})) {
  const auto data = std::make_shared<Dataset>();
  data->domain = std::make_shared<Domain>(model, events.ranges);
  for (const auto& [name, column] : events.columns) data->domain->position_of(name);
  for (const auto& [name, range] : model.observables) {
    if (graph.contains(name)) general_->columns.try_emplace(name, graph[name]);
  }
  if (fits_plan(graph, model, general_->columns))
    data->domain = data->plan = std::make_shared<Plan>(make_plan(graph, model, events.ranges));
  const auto checked = [&](const std::string& what, const Value& column) {
    graph.check_owns(column);
    const Index size = column.shape().size();
    const Index first_size = data->columns.empty() ? size : data->columns[0].shape().size();
    require(column.shape().squeezed().rank() <= 1, what, " must be a vector, not of shape ",
            column.shape());
    require(size == first_size, "there are ", first_size, " events in '", model.observables[0].name,
            "' but ", size, " in ", what);
    return column;
  };
  for (const Observable& observable : model.observables) {
    const std::string& name = observable.name;
    data->columns.push_back(checked(
        "'" + name + "'", events.columns.contains(name) ? events.columns.at(name) : graph[name]));
  }
  if (events.weights) data->columns.push_back(checked("the weights", events.weights));
  require(!events.where || !events.total, "a cut needs the whole columns on every rank");
  if (events.where) apply_cut(*data, checked("the cut", events.where));
  data->arrange(events.total, events.drop_nan);
  data_ = data;
  if (!data->plan) general_->get(data_);
}

Value UnbinnedLikelihood::nll() const {
  const Value nll = data_->plan ? add_nll(data_) : general_->get(data_).nll();
  nll.graph().observe(
      {nll, data_->plan ? data_->plan->inputs : general_->likelihood->model_values(),
       [nll, data = data_, general = general_](graph::ToyBuilder& builder) {
         const graph::Vertex& vertex = nll.graph().vertex(nll.node());
         builder.fitting.replace(nll, toy_likelihood(builder, *data, *general, vertex));
       }});
  warn_of_losing_all_events(nll, *data_);
  data_->plan ? warn_of_negative_densities(nll, data_->plan)
              : general_->likelihood->add_cautions(nll);
  warn_of_cut_observables(nll, *data_, *general_);
  return nll;
}

Value UnbinnedLikelihood::integral_error() const {
  return data_->plan ? data_->event_counts.graph().constant(0.0)
                     : general_->likelihood->integral_error();
}

Value UnbinnedLikelihood::inside() const { return count_of(*data_, CountTerms::inside); }
Value UnbinnedLikelihood::dropped() const { return count_of(*data_, CountTerms::dropped); }

Value UnbinnedLikelihood::outside() const {
  const Value outside = count_of(*data_, CountTerms::outside);
  return data_->cut ? outside.graph().declare_integer(outside - rejected()) : outside;
}

Value UnbinnedLikelihood::rejected() const {
  Graph& graph = data_->event_counts.graph();
  return graph.declare_integer(data_->cut ? sum_all(~data_->cut) : graph.constant(0.0));
}

Projection UnbinnedLikelihood::project(const std::string& observable, Index bins) const {
  const Domain& domain = *data_->domain;
  const int o = domain.position_of(observable);
  const std::vector<double> numbers = checked_edges(domain, o, bins);
  const Value edges = data_->event_counts.graph().constant(numbers),
              sums = add_histogram(data_, o, edges);
  const Value species =
      data_->plan ? add_model_projection(data_, o, edges, intervals_along(domain.fitted(), o))
                  : general_->likelihood->expected_in_bins({o}, {numbers}, domain.fitted());
  return {edges, part(sums, 0), knode::sqrt(part(sums, 1)), sum_axis(species, 0), species};
}

Projection UnbinnedLikelihood::project_slice(const ProjectionSettings& settings) const {
  const Domain& domain = *data_->domain;
  const auto& [names, bins, slice] = settings;
  require(names.size() == 1 || (names.size() == 2 && names[0] != names[1]),
          "a projection is of one observable, or of two different ones");
  require(bins.size() <= 1 || bins.size() == names.size(),
          "a projection needs one number of bins, or one for each observable");
  std::vector<int> observables;
  std::vector<std::vector<double>> edges;
  for (std::size_t k = 0; k < names.size(); ++k) {
    observables.push_back(domain.position_of(names[k]));
    edges.push_back(
        checked_edges(domain, observables[k],
                      bins.empty() ? (names.size() == 1 ? 50 : 30) : bins[k % bins.size()]));
  }
  Graph& graph = data_->event_counts.graph();
  density::Likelihood& general = general_->get(data_);
  const Value species = general.expected_in_bins(observables, edges, fitted_in(domain, slice));
  const auto [sums, squares] =
      general.observed_in_bins(observables, edges, domain.limits_of(slice));
  return {
      graph.constant(edges[0]), sums,    knode::sqrt(squares),
      sum_axis(species, 0),     species, names.size() == 2 ? graph.constant(edges[1]) : Value()};
}

Curve UnbinnedLikelihood::curve(const std::string& observable) const {
  return curve_in_slice(observable, {});
}

// The curve continues through the windows between the sub-ranges, so each region that ends at a
// window is stretched across that window.
Curve UnbinnedLikelihood::curve_in_slice(const std::string& observable,
                                         const SubRange& slice) const {
  Graph& graph = data_->event_counts.graph();
  const Domain& domain = *data_->domain;
  const int o = domain.position_of(observable);
  const auto [low, high] = domain.observables[o].range;
  Regions stretched = fitted_in(domain, slice);
  const std::vector<Interval> fitted = union_of(intervals_along(stretched, o));
  for (std::vector<Limits>& box : stretched) {
    if (box[o].low == fitted.front().low) box[o].low = low;
    const auto piece = std::ranges::find(fitted, box[o].high, &Interval::high);
    if (piece != fitted.end()) box[o].high = piece + 1 == fitted.end() ? high : piece[1].low;
  }
  const Value table = graph.constant(table_of(fitted));
  if (!data_->plan || !slice.empty()) return {general_->get(data_).curve(o, stretched), table};
  const Value edges = graph.constant(linspace(low, high, Curve::points + 1));
  return {add_model_projection(data_, o, edges, intervals_along(stretched, o)) *
              (Curve::points / (high - low)),
          table};
}

// As in Pivk and Le Diberder's sPlot, the sWeights are the ratios of RatioTerms times the inverse
// of their matrix.
Value UnbinnedLikelihood::sweights() const {
  require(data_->domain->extended, "sWeights need an extended model");
  const Value first = data_->plan ? add_ratios(data_) : Value();
  const auto [matrix, ratios] =
      first ? std::pair(first, first.with_port(1)) : general_->likelihood->ratios();
  const Value whitening = linalg::whitening_matrix(matrix);
  const Value covariance = matrix_product({transpose(whitening), whitening});
  return add_all_rows(data_, matrix_product({ratios, covariance}));
}

}  // namespace knode
