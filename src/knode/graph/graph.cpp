#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/inlining.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/graph/graph.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace knode {

using detail::require;
using detail::graph::Vertex;

Graph& Value::graph() const {
  require(graph_ != nullptr, "an empty knode::Value was used");
  return *graph_;
}

Shape Value::shape() const { return graph().vertex(node_).node.outputs[port_]; }

Value Value::with_port(int port) const {
  require(port >= 0 && port < std::ssize(graph().vertex(node_).node.outputs),
          graph().describe(node_), " has no result number ", port);
  return {graph_, node_, port};
}

Value Value::named(const std::string& name) const {
  graph().name(*this, name);
  return *this;
}

Value Operand::in(Graph& graph) const { return value() ? *value() : graph.constant(number()); }

Value Graph::push(Vertex vertex) {
  require(size() < detail::FaultWord::max_nodes, "a graph can have at most ",
          detail::FaultWord::max_nodes, " nodes");
  for (const Value& input : vertex.node.inputs) {
    check_owns(input);
    require(vertex.node.takes_bits || !vertices_[input.node()].node.bit_columns, vertex.node.op,
            ": it takes numbers, not a bit matrix");
  }
  vertices_.push_back(std::move(vertex));
  return {this, size() - 1, 0};
}

void Graph::check_owns(const Value& value) const {
  require(&value.graph() == this, "a knode::Value of another graph was used");
}

void Graph::check_unused(const std::string& name) const {
  require(!name.empty(), "a name cannot be empty");
  require(!contains(name), "the name '", name, "' is used twice");
}

Value Graph::constant(HostArray data) {
  const Shape shape = data.shape();
  return push({Vertex::Kind::input, {.op = "input", .outputs = {shape}}, std::move(data)});
}

Value Graph::snapshot(const std::string& op, const Shape& shape, Snapshot take,
                      std::vector<Index> absorbed) {
  return push({.kind = Vertex::Kind::snapshot,
               .node = {.op = op, .outputs = {shape}},
               .snapshot = std::move(take),
               .absorbed = std::move(absorbed)});
}

Value Graph::input(const std::string& name, HostArray data) {
  check_unused(name);
  return constant(std::move(data)).named(name);
}

Value Graph::external(const std::string& name, const ConstArrayRef& array) {
  check_unused(name);
  require(array.batch == 1, "the external input '", name, "' cannot have a batch");
  return push({Vertex::Kind::external, {.op = "input", .outputs = {array.shape}}, {}, array.data})
      .named(name);
}

Value Graph::parameter(const std::string& name, const Shape& shape,
                       const std::vector<ParameterSettings>& settings) {
  check_unused(name);
  const Index first = parameters_.size();
  parameters_.add(name, shape, settings, size());
  return push({.kind = Vertex::Kind::parameter,
               .node = {.op = "parameter", .outputs = {shape}},
               .first_parameter = first})
      .named(name);
}

Value Graph::parameter(const std::string& name, const ParameterSettings& settings) {
  return parameter(name, Shape{}, {settings});
}

Value Graph::parameter(const std::string& name, double value) {
  return parameter(name, ParameterSettings{.value = value});
}

Value Graph::add(Node node) {
  require((node.forward || node.description) && !node.outputs.empty(), node.op,
          ": a node needs a forward function or a description, and at least one result");
  if (node.description) detail::graph::check_description(node, *node.description);
  return push({Vertex::Kind::computed, std::move(node)});
}

Value Graph::view(const Value& value, const Shape& shape) {
  require(value.shape().size() == shape.size(), "reshape: an array of shape ", value.shape(),
          " does not fit the shape ", shape);
  return push(
      {.kind = Vertex::Kind::view,
       .node = {.op = "reshape", .inputs = {value}, .outputs = {shape}, .adds_elements = true},
       .external = value.graph().vertex(value.node()).external});
}

std::vector<Value> Graph::freeze(const std::vector<Value>& values,
                                 const std::map<std::string, double>& at) {
  std::vector<double> point = parameters_.values();
  for (const auto& [name, value] : at) {
    for (const Index p : parameters_.find(name)) point[p] = value;
  }
  for (const Value& value : values) check_owns(value);

  std::map<int, int> copies;
  const auto frozen = [&](std::vector<Value> originals) {
    for (Value& value : originals) {
      if (copies.contains(value.node_)) value.node_ = copies[value.node_];
    }
    return originals;
  };
  const std::vector<bool> needed = detail::graph::ancestors(*this, values);
  for (int n = 0; n < std::ssize(needed); ++n) {
    if (!needed[n]) continue;
    const Vertex& vertex = vertices_[n];
    if (vertex.kind == Vertex::Kind::parameter) {
      const Shape& shape = vertex.node.outputs[0];
      const auto first = point.begin() + vertex.first_parameter;
      copies[n] = constant({shape, {first, first + shape.size()}}).node();
    } else if (const auto inputs = frozen(vertex.node.inputs); inputs != vertex.node.inputs) {
      Vertex copy = vertex;
      copy.node.inputs = inputs;
      copies[n] = push(std::move(copy)).node();
    }
  }
  return frozen(values);
}

void Graph::minimize(const Value& term, double weight) {
  check_owns(term);
  if (term.shape().size() != 1) {
    const std::string& name = vertices_[term.node()].name;
    throw InputError(detail::text("only a scalar can be minimised, but ",
                                  name.empty() ? "this" : "'" + name + "'", " has the shape ",
                                  term.shape()));
  }
  const Value source = detail::graph::storage_of(term);
  const double scale = source.port() == 0 ? vertices_[source.node()].node.objective_scale : 1;
  terms_.push_back({term, weight * scale});
}

bool Graph::has_objective() const {
  return !terms_.empty() ||
         std::ranges::any_of(parameters_, [](const Parameter& p) { return p.sigma.has_value(); });
}

Value Graph::declare_integer(const Value& value) {
  check_owns(value);
  vertices_[value.node()].integer_ports.push_back(value.port());
  return value;
}

bool Graph::is_integer(const Value& value) const {
  check_owns(value);
  std::vector<Value> open{value};
  std::set<int> seen;
  while (!open.empty()) {
    const Value next = open.back();
    open.pop_back();
    const Vertex& vertex = vertices_[next.node()];
    if (std::ranges::count(vertex.integer_ports, next.port()) > 0) continue;
    if (!vertex.node.adds_elements) return false;
    if (seen.insert(next.node()).second)
      open.insert(open.end(), vertex.node.inputs.begin(), vertex.node.inputs.end());
  }
  return true;
}

void Graph::name(const Value& value, const std::string& name) {
  check_owns(value);
  check_unused(name);
  names_.emplace(name, value);
  std::string& label = vertices_[value.node()].name;
  if (label.empty()) label = name;
}

Value Graph::operator[](std::string_view name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  throw InputError(detail::text("nothing is named '", name, "'",
                                detail::suggestion(name, detail::keys_of(names_))));
}

std::vector<Value> Graph::free_parameters() const {
  return detail::graph::parameter_values(*this, parameters_.free());
}

void Graph::label_nodes(int first, const std::string& name, const std::string& place) {
  for (int node = first; node < size(); ++node) {
    Vertex& vertex = vertices_[node];
    if (!vertex.name.empty() || vertex.kind == Vertex::Kind::input) continue;
    vertex.name = name;
    vertex.place = place;
  }
}

std::string Graph::describe(int node) const {
  const Vertex& v = vertices_[node];
  return detail::text(v.place, v.place.empty() ? "" : ": ", "node ",
                      v.name.empty() ? std::to_string(node) : "'" + v.name + "'", " (", v.node.op,
                      ")");
}

}  // namespace knode
