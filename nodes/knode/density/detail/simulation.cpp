#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/sampler.hpp>
#include <knode/density/detail/simulation.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

// An axis of the sampler. Its coordinate is a continuous observable, or else an index into some
// rows.
struct Coordinate {
  Variable variable = -1;
  Rows rows;
};

// Returns the values of the variables, given a vector for each coordinate.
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

Points Simulation::draw_part(const Part& part, const Request& request) {
  Graph& graph = calculus_.graph();
  const Variables sampled = integrator_.is_sampled(part.of) ? integrator_.sampled() : Variables();
  std::vector<Coordinate> coordinates;
  double cells = 1 << 15, smooth_axes = 0;
  for (const Variable v : part.of) {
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
      Features features = integrator_.typical(part.features_along(v));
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
  own->density = inner.apply(
      sampled.empty() ? part.value : weighted(integrator_.sample_weight(), part.value), proposals);

  if (!sampled.empty()) {
    const Expression negative =
        calculus_.sum(integrator_.sample_weight() < 0, {integrator_.sample()});
    sampling.size = calculus_.value_of(
        checked(calculus_.scalar(request.size), equal(negative, 0),
                "events cannot be drawn from a sample that has negative weights"));
  }
  const Value first = add_sampler(sampling);
  std::vector<Value> drawn;
  drawn.reserve(coordinates.size());
  for (int port = 0; port < std::ssize(coordinates); ++port) drawn.push_back(first.with_port(port));
  Points events = points_at(calculus_, coordinates, drawn);
  events.values[uniform_] = first.with_port(static_cast<int>(drawn.size()));
  return events;
}

// One envelope over all observables can follow sub-ranges and negative yields, but it is coarse in
// more than two dimensions.
bool Simulation::draws_in_steps() const {
  const auto is_smooth = [&](Variable v) { return !calculus_.is_discrete(v); };
  const auto is_product = [](const SpeciesDensity& one) { return one.blocks.size() > 1; };
  return std::ranges::count_if(density_.modelled, is_smooth) > 2 &&
         std::ranges::any_of(density_.species, is_product) &&
         (density_.domain.regions() == 1 || calculus_.needs(density_.expected).empty());
}

Expression Simulation::total_yield(const SpeciesDensity& one) {
  return integrator_.integral({one.yield}, one.counted, density_.whole());
}

Expression Simulation::oversampling() {
  if (!draws_in_steps() || density_.domain.regions() == 1) return 1;
  Expression all = 0;
  for (const SpeciesDensity& one : density_.species) all = all + total_yield(one);
  return all / density_.expected;
}

// An event of every species is drawn in every row, and the row then keeps the event of its own
// species.
Points Simulation::draw_in_steps(const Request& request, Variable species) {
  std::vector<Expression> yields;
  Expression all = 0;
  for (const SpeciesDensity& one : density_.species)
    all = all + yields.emplace_back(calculus_.precomputed(total_yield(one)));
  Points events =
      draw_part({.value = choose(calculus_[species], yields) / all, .of = {species}}, request);

  Request next{.rows = request.rows,
               .seed = request.seed,
               .toy = request.toy,
               .size = calculus_.value_of(static_cast<double>(request.rows))};
  std::map<Variable, std::vector<Expression>> candidates;
  for (std::size_t j = 0; j < yields.size(); ++j) {
    const SpeciesDensity& one = density_.species[j];
    std::vector<Part> steps;
    if (!one.counted.empty()) {
      const auto categories = static_cast<double>(calculus_.combinations(one.counted).size());
      steps.push_back(
          {.value = where(yields[j], one.yield / yields[j], 1 / categories), .of = one.counted});
    }
    for (const Block& block : one.blocks)
      steps.emplace_back(static_cast<const Part&>(block)).value = block.value / block.norm;
    std::map<Variable, Value> own = events.values;
    for (const Part& step : steps) {
      next.conditions = {};
      for (const Variable v : calculus_.needs(step.value)) {
        if (!step.of.contains(v)) next.conditions.columns[v] = own.at(v);
      }
      next.condition_count = next.conditions.columns.empty() ? Value() : next.size;
      next.seed += 0x9e3779b97f4a7c15;
      const Points drawn = draw_part(step, next);
      for (const Variable v : step.of) {
        const Variable candidate = calculus_.add_variable();
        events.values[candidate] = own[v] = drawn.values.at(v);
        candidates[v].push_back(calculus_[candidate]);
      }
    }
  }
  for (const auto& [v, choices] : candidates)
    events.values[v] = calculus_.apply(choose(calculus_[species], choices), events);
  return events;
}

Simulation::Drawn Simulation::draw(const Request& request) {
  Points events;
  Expression species = 0;
  if (draws_in_steps()) {
    const Variable own =
        calculus_.add_variable({{}, counting(std::ssize(density_.species)).values()});
    events = draw_in_steps(request, own);
    species = calculus_[own];
  } else {
    Part all = density_.as_one_part();
    all.value = pdf();
    events = draw_part(all, request);
    // A species with a negative yield has no events.
    std::vector<Expression> sums{0};
    for (const SpeciesDensity& one : density_.species)
      sums.push_back(sums.back() + max(one.value, 0));
    for (std::size_t j = 1; j + 1 < sums.size(); ++j)
      species = species + (calculus_[uniform_] * sums.back() >= sums[j]);
  }
  Drawn result{.species = calculus_.apply(species, events)};
  for (Variable v = 0; v < density_.domain.width(); ++v)
    result.columns.push_back(
        calculus_.apply(where(calculus_[uniform_] < 0, infinity, calculus_[v]), events));
  return result;
}

std::vector<Value> Simulation::asimov_data(const Expression& count,
                                           const std::optional<Events>& events) {
  const auto is_smooth = [&](Variable v) { return !calculus_.is_discrete(v); };
  const bool is_large = events && std::ranges::count_if(density_.modelled, is_smooth) > 1;
  auto [axes, weight] = integrator_.measure(
      density_.as_one_part(), density_.modelled, density_.whole(),
      is_large ? Integrator::Effort::picture : Integrator::Effort::normalisation);
  if (events) {
    const Index rows = is_large ? 32 : 512;
    const auto [conditions, share] = subsample(calculus_, *events, density_.conditional, rows);
    axes.insert(axes.begin(), conditions);
    weight = weight * (share / calculus_.sum(share, {conditions}));
  }
  Points points = calculus_.extended({}, axes);
  constexpr Index most_points = Index{1} << 26;
  require(points.shape.size() <= most_points, "its mesh would have ", points.shape.size(),
          " points, and the limit is ", most_points,
          " (a lower 'fineness' or a smaller sample has fewer, and toys need no mesh)");
  // A point with a negligible weight is dropped, since the density could underflow there in a fit.
  const Expression share = weighted(weight, pdf()),
                   total = calculus_.scalar(
                       calculus_.apply(share, points, {"asimov_data", points.shape.rank()}));
  const Expression kept = checked(where(share > 1e-30, share, 0), share > -1e-12,
                                  "the density is negative or not finite in part of the range");
  const Expression size = checked(count, abs(total - 1) <= max(0.1 / sqrt(count), 1e-6),
                                  "the mesh of the Asimov data does not resolve the density; give "
                                  "a narrow peak's place as 'peaks', or raise 'fineness'");
  const Expression weights = kept * size;
  std::vector<Value> columns;
  for (Variable v = 0; v <= density_.domain.width(); ++v)
    columns.push_back(
        reshape(calculus_.apply(v < density_.domain.width() ? calculus_[v] : weights, points),
                {points.shape.size()}));
  return columns;
}

}  // namespace knode::detail::density
