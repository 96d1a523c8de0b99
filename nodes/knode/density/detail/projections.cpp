// The events and the model of a general density in bins.

#include <knode/arrays/axes.hpp>
#include <knode/arrays/indexing.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/density/detail/likelihood.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/spectra/histogram.hpp>
#include <knode/spectra/interpolate.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

using Edges = std::vector<std::vector<double>>;

Shape bins_of(const Edges& edges) {
  Shape shape;
  for (const std::vector<double>& along : edges) shape.push_back(std::ssize(along) - 1);
  return shape;
}

Value add_to_bins(const Value& bins, const Value& weights, const Shape& shape) {
  Graph& graph = bins.graph();
  return graph.view(histogram(reshape(bins, {-1}), graph.constant(counting(shape.size() + 1)),
                              reshape(weights, {-1})),
                    shape);
}

}  // namespace

Expression Likelihood::bin_of(const std::vector<int>& observables, const Edges& edges) {
  Graph& graph = calculus_.graph();
  Expression bin = 0;
  for (std::size_t k = 0; k < edges.size(); ++k) {
    const Index bins = std::ssize(edges[k]) - 1;
    bin = bin * static_cast<double>(bins) +
          calculus_.lookup(reshape(graph.constant(counting(bins)), {bins, 1}),
                           calculus_[observables[k]], graph.constant(edges[k]));
  }
  return bin;
}

std::pair<Value, Value> Likelihood::observed_in_bins(const std::vector<int>& observables,
                                                     const Edges& edges,
                                                     const std::vector<pdf::Limits>& box) {
  Events all = events_;
  if (data_->spans_ranks) {
    const auto& [rows, weight] = some_events(data_->total);
    all = {calculus_.extended({}, {rows}), weight};
  }
  const Variables every = density_.observables();
  const Value bins = calculus_.apply(bin_of(observables, edges), all.points);
  const Value weights = calculus_.apply(
      all.weight * density_.integrator.is_inside(every, density_.box_of(box)), all.points);
  return {add_to_bins(bins, weights, bins_of(edges)),
          add_to_bins(bins, weights * weights, bins_of(edges))};
}

Subsample Likelihood::conditions_in(const std::vector<Box>& boxes, Index rows) {
  Expression is_inside = 0;
  for (const Box& box : boxes)
    is_inside = is_inside | density_.integrator.is_inside(density_.conditional, box);
  const Events inside{events_.points, events_.weight * is_inside};
  Subsample taken =
      subsample(calculus_, inside, density_.conditional, std::clamp<Index>(data_->total, 1, rows));
  const auto sum_of = [&](const Expression& weight) {
    return calculus_.scalar(calculus_.apply(weight, events_.points, {"project_model", 1}));
  };
  const Expression share = known(is_inside) ? 1 : sum_of(inside.weight) / sum_of(events_.weight);
  const Expression total = calculus_.sum(taken.weight, {taken.rows});
  taken.weight = taken.weight * calculus_.precomputed(where(total, share / total, 0));
  return taken;
}

// Each species' marginal density is evaluated at weighted points, which are then added to the bins.
Value Likelihood::expected_in_bins(const std::vector<int>& observables, const Edges& edges,
                                   const std::vector<std::vector<pdf::Limits>>& regions,
                                   bool is_curve) {
  Integrator& integrator = density_.integrator;
  const Part all = density_.as_one_part();
  std::vector<Box> boxes;
  boxes.reserve(regions.size());
  for (const auto& limits : regions) boxes.push_back(density_.box_of(limits));

  Variables kept(observables.begin(), observables.end());
  std::vector<Axis> axes;
  Expression weight = 1;
  bool has_condition = false, has_sample = false;
  for (std::size_t k = 0; k < edges.size(); ++k) {
    const Variable v = observables[k];
    has_condition |= density_.conditional.contains(v);
    has_sample |= integrator.sampled().contains(v);
    if (density_.conditional.contains(v) || integrator.sampled().contains(v)) continue;
    if (calculus_.is_discrete(v)) {
      axes.emplace_back(Rows{{{v, calculus_.graph().constant(calculus_.variable(v).categories)}}});
      continue;
    }
    Features features = integrator.typical(all.features_along(v));
    for (const Box& box : boxes) features.add({.kinks = {box.at(v).low, box.at(v).high}});
    // A wide bin is cut into several panels.
    const int bins = static_cast<int>(edges[k].size()) - 1,
              panels = bins * static_cast<int>(ceil_div(edges.size() == 1 ? 50 : 30, bins));
    const Variable own = calculus_.add_variable();
    axes.emplace_back(Quadrature{v,
                                 own,
                                 edges[k].front(),
                                 edges[k].back(),
                                 features,
                                 {is_curve            ? 1
                                  : edges.size() == 1 ? 4
                                                      : 3,
                                  panels, 12, false}});
    weight = weight * calculus_[own];
  }
  if (has_sample) {
    kept.insert(integrator.sampled().begin(), integrator.sampled().end());
    axes.emplace_back(integrator.sample());
    weight = weight * integrator.sample_weight();
  }
  const Points grid = calculus_.extended({}, axes);

  const bool extended = density_.domain.extended,
             is_common = calculus_.needs(density_.expected).empty();
  const Index slot = pdf::CountTerms::sum_of_weights;
  const Expression count = extended
                               ? expected_events(calculus_, density_, events_)
                               : calculus_.scalar(slice(data_->event_counts, {slot, slot + 1}));
  weight = weight * (extended && is_common ? 1 : count / density_.expected);

  // The model is averaged over enough events that its noise is small beside that of the data,
  // unless each point needs a costly integral.
  const double cost = static_cast<double>(grid.shape.size()) *
                      std::pow(20, std::max(dimensions() - static_cast<int>(edges.size()), 0));
  const Index wanted = is_curve ? 256 : std::max<Index>(data_->total / 16, 1024);
  const Index rows = has_condition
                         ? data_->total
                         : std::clamp<Index>(static_cast<Index>((1 << 25) / cost), 8, wanted);

  std::optional<Subsample> taken;
  const auto conditions = [&]() -> const Subsample& {
    return taken ? *taken : taken.emplace(conditions_in(boxes, rows));
  };

  std::vector<Value> species;
  const Expression bin = bin_of(observables, edges);
  Points places = grid;
  for (const SpeciesDensity& one : density_.species) {
    Expression term =
        weighted(weight, density_.marginal(one, kept, boxes, Integrator::Effort::picture));
    const Variables needed = calculus_.needs(term);
    Points points = grid;
    if (has_condition ||
        std::ranges::any_of(density_.conditional, [&](Variable v) { return needed.contains(v); })) {
      term = weighted(conditions().weight, term);
      points = calculus_.extended(grid, {conditions().rows});
    }
    const int summed = has_condition ? 0 : points.shape.rank() - grid.shape.rank();
    const Value weights = calculus_.apply(
        term, points, {"project_model", summed, "the density is not finite in part of the range"});
    species.push_back(add_to_bins(calculus_.apply(bin, has_condition ? points : places), weights,
                                  bins_of(edges).batched(1)));
  }
  return concatenate(species);
}

Value Likelihood::curve(int observable, const std::vector<std::vector<pdf::Limits>>& regions) {
  const pdf::Domain& domain = density_.domain;
  Graph& graph = calculus_.graph();
  // A sample is too noisy for fine bins, and a large integral too slow.
  const bool is_coarse = density_.integrator.sampled().contains(observable) ||
                         density_.conditional.contains(observable) || dimensions() > 2;
  const std::vector<double> edges =
      domain.edges(observable, is_coarse ? Curve::points / 10 : Curve::points);
  const Value bins = graph.constant(edges);
  const Value densities = expected_in_bins({observable}, {edges}, regions, true) /
                          (slice(bins, {1}) - slice(bins, {0, -1}));
  if (std::ssize(edges) == Curve::points + 1) return densities;
  const Interval range = domain.observables[observable].range;
  const Value places =
      bin_centers(graph.constant(linspace(range.low, range.high, Curve::points + 1)));
  if (!calculus_.is_discrete(observable))
    return interpolate(bin_centers(bins), densities, places,
                       {.outside = Interpolation::Outside::nearest});
  Points points{places.shape(), {{observable, places}}};
  return take(densities, calculus_.apply(bin_of({observable}, {edges}), points), 1);
}

}  // namespace knode::detail::density
