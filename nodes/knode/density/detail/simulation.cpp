#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/sampler.hpp>
#include <knode/density/detail/simulation.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

// An axis of the sampler. Its coordinate is a continuous observable, or else it counts some rows.
struct Coordinate {
  Variable variable = -1;
  Rows rows;
};

// The values of the variables at the coordinates, which are vectors.
Points points_at(Calculus& calculus, const std::vector<Coordinate>& coordinates,
                 const std::vector<Value>& values) {
  Points points{values[0].shape()};
  for (std::size_t a = 0; a < coordinates.size(); ++a) {
    const Variable own =
        coordinates[a].variable >= 0 ? coordinates[a].variable : calculus.add_variable();
    points.values[own] = values[a];
    for (const auto& [v, column] : coordinates[a].rows.columns)
      points.values[v] = calculus.apply(calculus.element(column, floor(calculus[own])), points);
  }
  return points;
}

}  // namespace

Simulation::Drawn Simulation::draw(const Request& request) {
  Graph& graph = calculus_.graph();
  const Variables& sampled = integrator_.sampled();
  std::vector<Coordinate> coordinates;
  double cells = 1 << 15, smooth_axes = 0;
  for (const Variable v : density_.modelled) {
    if (sampled.contains(v)) continue;
    const std::vector<double>& categories = calculus_.variable(v).categories;
    coordinates.push_back(categories.empty() ? Coordinate{v}
                                             : Coordinate{-1, {{{v, graph.constant(categories)}}}});
    cells /= static_cast<double>(std::max<std::size_t>(categories.size(), 1));
    smooth_axes += categories.empty() ? 1 : 0;
  }
  if (!sampled.empty()) coordinates.push_back({-1, integrator_.sample()});
  const bool shares_cells = !sampled.empty() && smooth_axes > 0;
  const int along = static_cast<int>(
      std::clamp(std::pow(std::max(cells, 1.0), 1 / std::max(smooth_axes, 1.0)), 2.0, 1024.0));

  const auto own = std::make_shared<SampledDensity>();
  Sampling sampling{own,
                    {},
                    {},
                    request.rows,
                    request.seed,
                    request.toy,
                    request.size,
                    request.condition_count ? request.condition_count : graph.constant(1.0),
                    request.is_poisson};
  const Part all = density_.as_one_part();
  double all_cells = 1;
  for (const auto& [v, rows] : coordinates) {
    Value edges;
    if (v < 0) {
      const bool is_sample = rows.columns.size() > 1;
      edges =
          graph.constant(is_sample && shares_cells ? HostArray{0, static_cast<double>(rows.size())}
                                                   : counting(rows.size() + 1));
    } else {
      // Half of the cells are equal, and the others crowd around the peaks.
      Features features = integrator_.typical(all.features_along(v));
      if (smooth_axes > 2) features = {features.peaks};
      features.peaks.resize(std::min<std::size_t>(features.peaks.size(), along / 2));
      const int peaks = static_cast<int>(features.peaks.size());
      const Rule rule{1, calculus_.refined(peaks > 0 ? (along + 1) / 2 : along),
                      calculus_.refined(along / 2 / std::max(peaks, 1)), false};
      const auto [low, high] = calculus_.variable(v).range;
      edges = calculus_.panels({}, {v, -1, low, high, features, rule}).edges;
    }
    sampling.axes.push_back({edges, v >= 0});
    all_cells *= static_cast<double>(edges.shape().size() - 1);
  }
  require(all_cells <= 1 << 27, "drawing its events would need an envelope of ", all_cells,
          " cells; lower 'fineness'");
  coordinates.push_back({-1, request.conditions});

  const auto placeholder = [&](const Shape& shape) {
    return own->graph.external(text(own->graph.size()), {nullptr, shape});
  };
  Calculus inner = calculus_.in(own->graph, [&](const Value& value) {
    const auto k = std::ranges::find(sampling.inputs, value) - sampling.inputs.begin();
    if (k == std::ssize(sampling.inputs))
      sampling.inputs.push_back(value), own->inputs.push_back(placeholder(value.shape()));
    return own->inputs[k];
  });
  while (own->coordinates.size() < coordinates.size())
    own->coordinates.push_back(placeholder({std::clamp<Index>(request.rows, 1 << 11, 1 << 16)}));
  Points proposals = points_at(inner, coordinates, own->coordinates);
  own->density = inner.apply(sampled.empty() ? pdf() : weighted(integrator_.sample_weight(), pdf()),
                             proposals);

  const Value first = add_sampler(sampling);
  std::vector<Value> drawn;
  for (int port = 0; port < std::ssize(coordinates); ++port) drawn.push_back(first.with_port(port));
  Points events = points_at(calculus_, coordinates, drawn);
  const Variable lot = calculus_.add_variable();
  events.values[lot] = first.with_port(static_cast<int>(drawn.size()));
  Drawn result;
  for (Variable v = 0; v < density_.domain.width(); ++v)
    result.columns.push_back(
        calculus_.apply(where(calculus_[lot] < 0, infinity, calculus_[v]), events));
  // A species with a negative yield has no events.
  std::vector<Expression> sums{0};
  for (const SpeciesDensity& one : density_.species)
    sums.push_back(sums.back() + max(one.value, 0));
  Expression species = 0;
  for (std::size_t j = 1; j + 1 < sums.size(); ++j)
    species = species + (calculus_[lot] * sums.back() >= sums[j]);
  result.species = calculus_.apply(species, events);
  return result;
}

std::vector<Value> Simulation::asimov_data(const Expression& count,
                                           const std::optional<Events>& events) {
  Part all = density_.as_one_part();
  for (auto& [v, features] : all.other_features) features = integrator_.typical(features);
  auto [axes, weight] = integrator_.measure(all, density_.modelled, density_.whole(),
                                            Integrator::Effort::normalisation);
  Points points = calculus_.extended({}, axes);
  if (events) {
    const Index rows = std::clamp<Index>((Index{1} << 18) / points.shape.size(), 16, 1024);
    const auto [conditions, share] = subsample(calculus_, *events, density_.conditional, rows);
    points = calculus_.extended(points, {conditions});
    weight = weight * (share / calculus_.sum(share, {conditions}));
  }
  constexpr Index most_points = Index{1} << 26;
  require(points.shape.size() <= most_points, "its mesh would have ", points.shape.size(),
          " points, and the limit is ", most_points);
  const Expression share = weighted(weight, pdf());
  const Expression valid = checked(max(share, 0), share > -1e-12,
                                   "the density is negative or not finite in part of the range");
  std::vector<Value> columns;
  for (Variable v = 0; v <= density_.domain.width(); ++v)
    columns.push_back(
        reshape(calculus_.apply(v < density_.domain.width() ? calculus_[v] : count * valid, points),
                {points.shape.size()}));
  return columns;
}

}  // namespace knode::detail::density
