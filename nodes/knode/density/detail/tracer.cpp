#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/tracer.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>

namespace knode::detail::density {
namespace {

using expression::Id;
using expression::Opcode;

const Node& node_of(const Value& value) { return value.graph().vertex(value.node()).node; }

bool is_elementwise(const Node& node) {
  return node.description && node.description->shape.size() == node.outputs[0].size();
}

// Returns the expression on the tape of the calculus, with `inputs` in place of its own inputs.
Expression with_inputs(Calculus& calculus, const Expression& expression,
                       const std::vector<Expression>& inputs) {
  expression::Tape own;
  const Id root = own.copy(expression);
  const auto replace = [&](Id id) -> std::optional<Id> {
    if (own[id].op != Opcode::load) return std::nullopt;
    return calculus.tape().copy(inputs[own[id].input]);
  };
  return calculus.handle(calculus.tape().copy(own, own.needed({&root, 1}), replace)[root]);
}

}  // namespace

const HostArray* numbers_of(const Value& value) {
  const graph::Vertex& vertex = value.graph().vertex(graph::storage_of(value).node());
  return vertex.kind == graph::Vertex::Kind::input ? &vertex.data : nullptr;
}

Tracer::Tracer(Calculus& calculus, const Model& model, std::map<std::string, Value> columns)
    : calculus_(calculus), columns_(std::move(columns)) {
  for (const auto& [name, range] : model.observables) {
    const auto categories = model.categories.find(name);
    calculus.add_variable(
        {range, categories == model.categories.end() ? std::vector<double>() : categories->second});
    names_.push_back(name);
  }
}

std::optional<Variable> Tracer::observable_of(const Value& value) const {
  const graph::Vertex& vertex = value.graph().vertex(value.node());
  for (Variable v = 0; v < std::ssize(names_); ++v) {
    const auto column = columns_.find(names_[v]);
    if (column != columns_.end() && column->second == value && value.shape().size() != 1) return v;
    if (vertex.node.op == symbol_op && vertex.name == names_[v]) return v;
  }
  if (vertex.node.op != symbol_op) return std::nullopt;
  throw InputError("'" + vertex.name + "' is not one of the observables" +
                   suggestion(vertex.name, names_));
}

bool Tracer::is_per_event(const Value& value) {
  const Key key{value.node(), value.port()};
  if (const auto found = per_event_.find(key); found != per_event_.end()) return found->second;
  const Node& node = node_of(value);
  const bool passes =
      is_elementwise(node) || node.op == "reshape" || node.op == "take" || node.op == "concatenate";
  const bool result =
      observable_of(value) || (passes && std::ranges::any_of(node.inputs, [&](const Value& input) {
                                 return is_per_event(input);
                               }));
  return per_event_[key] = result;
}

Expression Tracer::operator()(const Operand& operand) {
  if (!operand.value()) return operand.number();
  calculus_.graph().check_owns(*operand.value());
  return traced(*operand.value());
}

Expression Tracer::traced(const Value& value) {
  const Key key{value.node(), value.port()};
  if (const auto found = traced_.find(key); found != traced_.end()) return found->second;
  if (const std::optional<Variable> observable = observable_of(value))
    return calculus_[*observable];
  const Node& node = node_of(value);
  const bool is_array = !is_per_event(value) || node.op == "concatenate";
  if (is_array && value.shape().size() != 1) {
    const std::string& name = value.graph().vertex(value.node()).name;
    throw InputError(
        text(name.empty() ? "it" : "'" + name + "'",
             " must be one number, or be computed from observables, but it has the shape ",
             value.shape(), "; a column of the data must be declared as an observable"));
  }
  if (!is_per_event(value)) return calculus_.scalar(value);
  if (node.op == "take") return traced_[key] = picked(node.inputs[0], traced(node.inputs[1]));
  if (!node.description) return traced(node.inputs[0]);
  std::vector<Expression> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value& input : node.inputs) inputs.push_back(traced(input));
  return traced_[key] = with_inputs(calculus_, node.description->expression, inputs);
}

Expression Tracer::picked(const Value& vector, const Expression& index) {
  const Index size = vector.shape().size();
  const Expression is_valid =
      (index >= 0) & (index < static_cast<double>(size)) & equal(index, floor(index));
  const Expression valid =
      checked(index, is_valid, text("an index is not a whole number from 0 to ", size - 1));
  if (size <= few_choices || is_per_event(vector)) return choose(valid, elements(vector));
  return calculus_.element(vector, valid);
}

std::vector<Expression> Tracer::elements(const Operands& operands) {
  std::vector<Expression> all;
  for (const Operand& item : operands.items) {
    const Value value = item.value() ? graph::storage_of(*item.value()) : Value();
    if (value && node_of(value).op == "concatenate" && value.shape().squeezed().rank() <= 1) {
      for (const Value& input : node_of(value).inputs)
        std::ranges::copy(elements(input), std::back_inserter(all));
    } else if (!value || value.shape().size() == 1 || is_per_event(value)) {
      all.push_back((*this)(item));
    } else {
      const Index size = value.shape().size();
      require(size <= expression::ExpressionLimits::terms, "a list of ", size,
              " numbers is too long here");
      const bool is_literal = numbers_of(value) && value.graph().vertex(value.node()).name.empty();
      for (Index k = 0; k < size; ++k) {
        all.push_back(is_literal ? (*numbers_of(value))[k]
                                 : calculus_.scalar(slice(reshape(value, {size}), {k, k + 1})));
      }
    }
  }
  return all;
}

Expression Tracer::formula(const Factor& factor) {
  const auto setting = [&](const std::string& name) -> Expression {
    const std::vector<Operand>& items = factor.settings.at(name).items;
    require(items.size() == 1, "'", name, "' must be one number");
    return (*this)(items[0]);
  };
  if (factor.formula.empty() && factor.settings.contains("formula")) return setting("formula");
  const Graph& graph = calculus_.graph();
  const auto is_defined = [&](const std::string& name) {
    return factor.settings.contains(name) || graph.contains(name) ||
           std::ranges::count(names_, name) > 0;
  };
  const auto [parsed, names] = expression::parse_long_formula(factor.formula, is_defined, {});
  std::vector<Expression> inputs;
  for (const std::string& name : names) {
    const auto observable = static_cast<Variable>(std::ranges::find(names_, name) - names_.begin());
    try {
      inputs.push_back(observable < std::ssize(names_)  ? calculus_[observable]
                       : factor.settings.contains(name) ? setting(name)
                                                        : (*this)(graph[name]));
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      if (!message.starts_with("it ")) throw;
      throw InputError(text("'", name, "'", message.substr(2)));
    }
  }
  return with_inputs(calculus_, parsed, inputs);
}

}  // namespace knode::detail::density
