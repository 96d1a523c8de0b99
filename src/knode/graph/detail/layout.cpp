#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/layout.hpp>

#include <algorithm>
#include <set>

namespace knode::detail::graph {

using Kind = Vertex::Kind;

std::vector<bool> ancestors(const Graph& graph, const std::vector<Value>& targets) {
  std::vector<bool> needed(graph.size());
  for (const Value& target : targets) needed[target.node()] = true;
  for (int n = graph.size() - 1; n >= 0; --n) {
    if (!needed[n]) continue;
    for (const Value& input : graph.vertex(n).node.inputs) needed[input.node()] = true;
  }
  return needed;
}

bool depends_on_free_parameters(const Value& value) {
  const std::vector<bool> needed = ancestors(value.graph(), {value});
  return std::ranges::any_of(value.graph().parameters(),
                             [&](const Parameter& p) { return !p.fixed && needed[p.node]; });
}

bool has_kinks(const Graph& graph) {
  const std::vector<bool> needed = ancestors(graph, term_values(graph));
  for (int n = 0; n < graph.size(); ++n) {
    const Node& node = graph.vertex(n).node;
    for (const int k : node.kinked_inputs) {
      if (needed[n] && depends_on_free_parameters(node.inputs[k])) return true;
    }
  }
  return false;
}

std::vector<Value> parameter_values(const Graph& graph, std::span<const Index> positions) {
  std::set<int> nodes;
  for (const Index p : positions) nodes.insert(graph.parameters()[p].node);
  std::vector<Value> values;
  values.reserve(nodes.size());
  for (const int node : nodes) values.push_back(graph[graph.vertex(node).name]);
  return values;
}

std::vector<Value> term_values(const Graph& graph) {
  std::vector<Value> values;
  for (const Term& term : graph.terms()) values.push_back(term.value);
  return values;
}

Value storage_of(Value value) {
  while (value.graph().vertex(value.node()).kind == Kind::view) {
    value = value.graph().vertex(value.node()).node.inputs.front();
  }
  return value;
}

Layout::Layout(const Graph& graph, const std::vector<Value>& varying, bool gradient, Index capacity)
    : capacity_(capacity), nodes_(graph.size()) {
  require(capacity >= 1 && capacity <= Shape::max_size, "the batch must be between 1 and ",
          Shape::max_size, ", not ", capacity);
  for (const Value& value : varying) {
    graph.check_owns(value);
    const Kind kind = graph.vertex(value.node()).kind;
    require(kind == Kind::input || kind == Kind::parameter, graph.describe(value.node()),
            " cannot be made to vary: only a parameter or an input from the host can");
    nodes_[value.node()].varies = true;
  }
  for (int name = 0; name < region_count; ++name) {
    regions_[name].batched = name != shared_parameters && name != shared_values;
  }
  place_values(graph);
  if (gradient) place_adjoints(graph);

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

void Layout::place_values(const Graph& graph) {
  for (int n = 0; n < graph.size(); ++n) {
    const Vertex& vertex = graph.vertex(n);
    NodePlaces& places = nodes_[n];
    for (const Value& input : vertex.node.inputs) places.varies |= varies(input.node());
    for (const Shape& shape : vertex.node.outputs) {
      std::optional<Place>& place = places.values.emplace_back();
      if (vertex.kind == Kind::view) {
        place = value(vertex.node.inputs[0].node(), vertex.node.inputs[0].port());
      } else if (vertex.kind == Kind::parameter) {
        place = take(places.varies ? varying_parameters : shared_parameters, shape.size());
      } else if (vertex.kind != Kind::external) {
        const RegionName batched = vertex.kind == Kind::input ? varying_inputs : varying_values;
        // Even an empty array has an address of its own.
        place =
            take(places.varies ? batched : shared_values, padded(std::max<Index>(shape.size(), 1)));
      }
    }
    places.adjoints.resize(vertex.node.outputs.size());
    places.spares.resize(vertex.node.inputs.size());
  }
}

void Layout::place_adjoints(const Graph& graph) {
  const std::vector<bool> needed = ancestors(graph, term_values(graph));
  const auto take_adjoint = [&](const Shape& shape) {
    return take(value_adjoints, padded(std::max<Index>(shape.size(), 1)));
  };
  for (int n = 0; n < graph.size(); ++n) {
    const Vertex& vertex = graph.vertex(n);
    const Node& node = vertex.node;
    NodePlaces& places = nodes_[n];
    if (vertex.kind == Kind::parameter && places.varies) {
      places.adjoints[0] = take(parameter_adjoints, node.outputs[0].size());
    } else if (vertex.kind == Kind::view) {
      places.adjoints[0] = adjoint(node.inputs[0].node(), node.inputs[0].port());
    }
    if (!needed[n]) continue;
    for (const Index p : vertex.absorbed) {
      if (graph.parameters()[p].fixed) continue;
      throw InputError(
          text(graph.describe(n), ": the parameter '", graph.parameters()[p].name,
               "' is in this covariance and also free, so it would count twice: fix it"));
    }
    if (vertex.kind != Kind::computed) continue;

    std::set<std::pair<int, int>> seen;
    for (int k = 0; k < std::ssize(node.inputs); ++k) {
      const Value input = storage_of(node.inputs[k]);
      if (!adjoint(input.node(), input.port())) continue;
      if (!node.backward || std::ranges::count(node.constant_inputs, k) > 0) {
        const std::string& name = graph.vertex(node.inputs[k].node()).name;
        throw InputError(text(graph.describe(n), ": it has no derivative with respect to ",
                              name.empty() ? text("input ", k) : "'" + name + "'",
                              ", which depends on a free parameter"));
      }
      if (!seen.emplace(input.node(), input.port()).second) {
        places.spares[k] = take_adjoint(input.shape());
      }
    }
    if (!seen.empty()) std::ranges::transform(node.outputs, places.adjoints.begin(), take_adjoint);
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
