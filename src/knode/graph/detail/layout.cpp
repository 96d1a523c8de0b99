#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/layout.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <set>

namespace knode::detail::graph {
namespace {

using Kind = Vertex::Kind;

void check_snapshots(const Graph& graph) {
  const std::vector<bool> needed = ancestors(graph, term_values(graph));
  for (int n = 0; n < graph.size(); ++n) {
    for (const Index p : graph.vertex(n).absorbed) {
      if (!needed[n] || graph.parameters()[p].fixed) continue;
      throw InputError(
          text(graph.describe(n), ": the parameter '", graph.parameters()[p].name,
               "' is in this covariance and also free, so it would count twice: fix it"));
    }
  }
}

void check_derivative(const Graph& graph, int n, int input) {
  const Node& node = graph.vertex(n).node;
  if (node.backward && std::ranges::count(node.constant_inputs, input) == 0) return;
  const std::string& name = graph.vertex(node.inputs[input].node()).name;
  throw InputError(text(graph.describe(n), ": it has no derivative with respect to ",
                        name.empty() ? text("input ", input) : "'" + name + "'",
                        ", which depends on a free parameter"));
}

}  // namespace

Layout::Layout(Schedule& schedule, const std::vector<Value>& outputs, bool gradient, Index capacity)
    : capacity_(capacity) {
  require(capacity >= 1 && capacity <= Shape::max_size, "the batch must be between 1 and ",
          Shape::max_size, ", not ", capacity);
  std::vector<Value> wanted = term_values(schedule.graph());
  const std::vector<int> objective = schedule.steps_for(wanted);
  for (const Value& output : outputs) schedule.graph().check_owns(wanted.emplace_back(output));
  steps_ = schedule.steps_for(wanted);
  places_.resize(schedule.size());
  for (int name = 0; name < region_count; ++name) {
    regions_[name].batched = name != shared_parameters && name != shared_values;
  }
  place_values(schedule);
  if (gradient) place_adjoints(schedule, objective);

  constexpr double beyond_any_memory = 0x1p55;
  require(static_cast<double>(entry_size()) * static_cast<double>(capacity) < beyond_any_memory,
          "a batch of ", capacity, " of this graph does not fit any memory");
  for (Region& region : regions_) {
    region.start = size_;
    size_ += padded(region.used(capacity));
  }
}

Layout::Place Layout::take(RegionName region, Index size) {
  const Place place{region, regions_[region].size};
  regions_[region].size += size;
  return place;
}

// Even an empty array has an address of its own.
Layout::Place Layout::take_array(RegionName region, const Shape& shape) {
  return take(region, padded(std::max<Index>(shape.size(), 1)));
}

std::optional<Layout::Place> Layout::find(int step, List Places::*list, int k) const {
  if (step >= std::ssize(places_) || k >= std::ssize(places_[step].*list)) return std::nullopt;
  return (places_[step].*list)[k];
}

void Layout::place_values(const Schedule& schedule) {
  for (int n = 0; n < schedule.graph().size(); ++n) {
    const Kind kind = schedule.graph().vertex(n).kind;
    const bool varies = schedule[n].varies;
    const Shape& shape = schedule[n].outputs[0];
    if (kind == Kind::parameter)
      places_[n].values = {take(varies ? varying_parameters : shared_parameters, shape.size())};
    if (kind == Kind::input || kind == Kind::snapshot)
      places_[n].values = {take_array(varies ? varying_inputs : shared_values, shape)};
  }
  for (const int s : steps_) {
    for (const Shape& shape : schedule[s].outputs)
      places_[s].values.emplace_back(
          take_array(schedule[s].varies ? varying_values : shared_values, shape));
  }
}

void Layout::place_adjoints(const Schedule& schedule, const std::vector<int>& objective) {
  const Graph& graph = schedule.graph();
  check_snapshots(graph);
  for (int n = 0; n < graph.size(); ++n) {
    if (graph.vertex(n).kind == Kind::parameter && schedule[n].varies)
      places_[n].adjoints = {take(parameter_adjoints, schedule[n].outputs[0].size())};
  }
  // Counts the writers of each adjoint. An adjoint with a single writer need not be cleared. A
  // term's seed and a node's own `backward` count twice, because they need a cleared adjoint.
  std::map<std::pair<int, int>, int> writers;
  for (const Term& term : graph.terms()) {
    const Value source = storage_of(term.value);
    writers[{source.node(), source.port()}] += 2;
  }
  for (const int s : objective) {
    places_[s].is_final = true;
    for (const Step::Input& input : schedule[s].inputs) {
      writers[{input.step, input.port}] += schedule[s].own_backward ? 2 : 1;
      places_[input.step].is_final = false;
    }
  }

  for (const int s : objective) {
    const Step& step = schedule[s];
    Places& places = places_[s];
    places.spares.resize(step.inputs.size());
    std::set<std::pair<int, int>> seen;
    for (int k = 0; k < std::ssize(step.inputs); ++k) {
      const Step::Input& input = step.inputs[k];
      if (!adjoint(input.step, input.port) || graph.vertex(step.node).node.stops_gradient) continue;
      if (step.own_backward) check_derivative(graph, step.node, k);
      if (!seen.emplace(input.step, input.port).second)
        places.spares[k] = take_array(value_adjoints, input.shape);
    }
    for (int port = 0; !seen.empty() && port < std::ssize(step.outputs); ++port) {
      const RegionName region = writers[{s, port}] == 1 ? written_adjoints : value_adjoints;
      places.adjoints.emplace_back(take_array(region, step.outputs[port]));
    }
  }
}

Index Layout::entry_size() const {
  Index size = 0;
  for (const Region& region : regions_) size += region.batched ? region.size : 0;
  return size;
}

Index Layout::position(const Place& place, Index entries) const {
  const Region& region = regions_[place.region];
  if (!region.batched) return region.start + place.offset;
  return region.start + place.offset * (place.region == varying_inputs ? capacity_ : entries);
}

}  // namespace knode::detail::graph
