#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/simulation.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/pdf/generate.hpp>

#include <algorithm>

namespace knode {
namespace {

using namespace detail;

// This function and the next return a vector for each observable, followed by the vector of the
// events' species.
std::vector<Value> plain_events(Graph& graph, const Model& model, Index count, std::uint64_t seed,
                                const std::map<std::string, double>& at) {
  const auto plan = std::make_shared<pdf::Plan>(pdf::make_plan(graph, model, {}));
  plan->inputs = graph.freeze(plan->inputs, at);
  const Value first = add_events(graph, plan, count, seed);
  std::vector<Value> ports;
  for (int port = 0; port <= std::ssize(model.observables); ++port)
    ports.push_back(first.with_port(port));
  return ports;
}

std::vector<Value> general_events(Graph& graph, const Model& model,
                                  const std::map<std::string, Value>& given, Index count,
                                  std::uint64_t seed) {
  require(!model.species.empty(), "a model has 1 to ", pdf::ModelLimits::species,
          " species, not 0");
  density::Density density(graph, model, pdf::Domain(model), given);
  density::Simulation::Request request{count, seed, graph.constant(0.0),
                                       graph.constant(static_cast<double>(count))};
  for (const density::Variable v : density.conditional) {
    const auto& [name, range] = density.domain.observables[v];
    require(given.contains(name), "the observable '", name,
            "' is conditional, so its values must be given");
    const Value& column = given.at(name);
    graph.check_owns(column);
    const Index size = column.shape().size();
    require(size > 0 && column.shape().squeezed().rank() <= 1, "'", name,
            "' must be a vector with at least one row, not of shape ", column.shape());
    require(request.conditions.columns.empty() || size == request.conditions.size(),
            "the conditional observables differ in length: '", name, "' has ", size, " rows");
    const Expression x = Expression::input(0);
    const Expression is_valid = density.calculus.is_discrete(v)
                                    ? density::is_among(x, model.categories.at(name))
                                    : (x >= range.low) & (x <= range.high);
    request.conditions.columns[v] =
        elementwise("generate", {reshape(column, {size})},
                    density::checked(x, is_valid,
                                     "the conditional observable '" + name +
                                         "' lies outside its range or its categories",
                                     " in row "));
    request.condition_count = graph.constant(static_cast<double>(size));
  }
  auto [columns, species] = density::Simulation(density, density.calculus).draw(request);
  columns.push_back(species);
  return columns;
}

void warn_of_repeats(const Value& drawn, Index count, Index rows) {
  if (10 * count <= rows) return;
  graph::add_warnings(
      drawn, graph::Caution::Occasion::point,
      {text("its ", count, " events are drawn from the ", rows,
            " rows of the Monte Carlo sample, so many are repeats; use a larger sample, or none")});
}

}  // namespace

GeneratedEvents generate_given(Graph& graph, const Model& model,
                               const std::map<std::string, Value>& given, Index count,
                               std::uint64_t seed, const std::map<std::string, double>& at) {
  require(count >= 0, "the number of events cannot be ", count);
  for (const auto& [name, column] : given)
    require(std::ranges::count(model.conditional, name) > 0, "'", name,
            "' is given, but is no conditional observable");
  const std::vector<Value> ports =
      pdf::fits_plan(graph, model, given)
          ? plain_events(graph, model, count, seed, at)
          : graph.freeze(general_events(graph, model, given, count, seed), at);
  GeneratedEvents events{.species = graph.declare_integer(ports.back())};
  for (std::size_t o = 0; o < model.observables.size(); ++o)
    events.columns[model.observables[o].name] = ports[o];
  if (const auto sampled = model.sample.columns.begin(); sampled != model.sample.columns.end())
    warn_of_repeats(events.columns.at(sampled->first), count, sampled->second.shape().size());
  return events;
}

GeneratedEvents generate(Graph& graph, const Model& model, Index count, std::uint64_t seed,
                         const std::map<std::string, double>& at) {
  return generate_given(graph, model, {}, count, seed, at);
}

}  // namespace knode
