#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/calculus.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace knode::detail::density {

using expression::Id;
using expression::Opcode;

namespace {

// Returns the expression's value, if `input` knows the values of all its inputs.
std::optional<double> folded(const Expression& expression,
                             const std::function<std::optional<double>(int)>& input) {
  expression::Tape own, numbers;
  const Id root = own.copy(expression);
  std::vector<Id> copies;
  for (Id id = 0; id < own.size(); ++id) {
    const expression::Term& term = own[id];
    const auto [a, b, c] = term.all_operands;
    const std::optional<double> leaf = term.op == Opcode::load ? input(term.input) : term.number;
    if (!leaf) return std::nullopt;
    copies.push_back(term.operands().empty() ? numbers.number(*leaf)
                     : is_mark(term.op)      ? copies[a]
                                        : numbers.make(term.op, copies[a], copies[b], copies[c]));
  }
  return numbers.known(copies[root]);
}

std::optional<double> present_value(const Value& value,
                                    std::map<int, std::optional<double>>& found) {
  const Value source = graph::storage_of(value);
  const graph::Vertex& vertex = source.graph().vertex(source.node());
  if (source.shape().size() != 1) return std::nullopt;
  if (vertex.kind == graph::Vertex::Kind::input) return vertex.data[0];
  if (vertex.kind == graph::Vertex::Kind::parameter)
    return source.graph().parameters()[vertex.first_parameter].value;
  if (!vertex.node.description) return std::nullopt;
  if (!found.contains(source.node())) {
    const auto input = [&](int k) { return present_value(vertex.node.inputs[k], found); };
    found[source.node()] = folded(vertex.node.description->expression, input);
  }
  return found[source.node()];
}

}  // namespace

std::optional<double> Calculus::estimate(const Expression& expression) const {
  std::map<int, std::optional<double>> found;
  return folded(expression, [&](int input) {
    const auto* value = std::get_if<Value>(&symbols_[input].meaning);
    return value ? present_value(*value, found) : std::nullopt;
  });
}

void Features::add(const Features& others) {
  peaks.insert(peaks.end(), others.peaks.begin(), others.peaks.end());
  kinks.insert(kinks.end(), others.kinks.begin(), others.kinks.end());
  roots.insert(roots.end(), others.roots.begin(), others.roots.end());
  edges.insert(edges.end(), others.edges.begin(), others.edges.end());
}

Features Features::changed(const std::function<Expression(const Expression&)>& place,
                           const std::function<Expression(const Expression&)>& width) const {
  Features result = *this;
  for (Peak& peak : result.peaks) peak = {place(peak.center), width(peak.width)};
  for (Expression& kink : result.kinks) kink = place(kink);
  for (Expression& root : result.roots) root = place(root);
  for (Edges& some : result.edges) some.place = place(some.place);
  return result;
}

Expression choose(const Expression& index, const std::vector<Expression>& choices) {
  Expression chosen = choices.back();
  for (auto k = std::ssize(choices) - 2; k >= 0; --k)
    chosen = where(equal(index, static_cast<double>(k)), choices[k], chosen);
  return chosen;
}

Expression checked(const Expression& value, const Expression& condition, const std::string& message,
                   const char* before_row) {
  if (known(condition).value_or(0) != 0) return value;
  std::string doubled;
  for (const char c : message) doubled.append(c == '{' || c == '}' ? 2 : 1, c);
  return check(value, condition, before_row ? doubled + before_row + "{0}" : doubled);
}

Expression is_among(const Expression& x, const std::vector<double>& values) {
  Expression found = 0;
  for (const double value : values) found = found | equal(x, value);
  return found;
}

HostArray counting(Index size) {
  std::vector<double> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  return numbers;
}

Calculus Calculus::in(Graph& graph, std::function<Value(const Value&)> bind) const {
  Calculus copy = *this;
  copy.graph_ = &graph;
  copy.bind_ = bind_
                   ? [bind, first = *this](const Value& value) { return bind(first.bound(value)); }
                   : std::move(bind);
  return copy;
}

std::vector<Value> Calculus::values() const {
  std::vector<Value> all;
  for (const Symbol& each : symbols_) {
    if (const auto* value = std::get_if<Value>(&each.meaning)) all.push_back(*value);
    if (const auto* table = std::get_if<Lookup>(&each.meaning)) all.push_back(table->coefficients);
  }
  return all;
}

Expression Calculus::add_symbol(Symbol symbol) {
  const bool is_number = symbol.needs.empty() && !std::holds_alternative<Value>(symbol.meaning);
  const int input = static_cast<int>(symbols_.size());
  symbols_.push_back(std::move(symbol));
  if (is_number) symbols_[input].meaning = symbol_at(input, {});
  return (*this)[input];
}

Variable Calculus::add_variable(Free free) {
  const auto variable = static_cast<Variable>(symbols_.size());
  symbols_.push_back({std::move(free), {variable}});
  return variable;
}

Expression Calculus::scalar(const Value& value) {
  const graph::Vertex& vertex = value.graph().vertex(graph::storage_of(value).node());
  if (vertex.kind == graph::Vertex::Kind::input && vertex.name.empty()) return vertex.data[0];
  for (int input = 0; input < std::ssize(symbols_); ++input) {
    const auto* other = std::get_if<Value>(&symbols_[input].meaning);
    if (other && *other == value) return (*this)[input];
  }
  return add_symbol({value, {}, graph::depends_on_free_parameters(value)});
}

Expression Calculus::lookup(const Value& coefficients, const Expression& position,
                            const Value& edges) {
  return add_symbol({Lookup{coefficients, edges, position}, needs(position),
                     moves(position) || graph::depends_on_free_parameters(coefficients)});
}

Expression Calculus::element(const Value& vector, const Expression& index) {
  return lookup(reshape(bound(vector), {-1, 1}), index + 0.5);
}

Expression Calculus::add_column(Rows& rows, const Value& vector) {
  const Variable variable = add_variable();
  symbols_[variable].moves = graph::depends_on_free_parameters(vector);
  rows.columns[variable] = vector;
  return (*this)[variable];
}

Expression Calculus::sum(const Expression& term, std::vector<Axis> axes) {
  Variables free = needs(term);
  for (const Axis& axis : axes) {
    if (const auto* quadrature = std::get_if<Quadrature>(&axis)) {
      free.merge(needs(quadrature->features));
      free.merge(needs(quadrature->low + quadrature->high));
    }
  }
  for (const Axis& axis : axes) {
    if (const auto* quadrature = std::get_if<Quadrature>(&axis)) {
      free.erase(quadrature->x);
      free.erase(quadrature->weight);
    } else {
      for (const auto& [variable, column] : std::get<Rows>(axis).columns) free.erase(variable);
    }
  }
  return precomputed(add_symbol({Sum{term, std::move(axes)}, free, moves(term)}));
}

Expression Calculus::integral(const Expression& integrand, Variable x, const Expression& low,
                              const Expression& high, const Features& features, const Rule& rule) {
  const Variable weight = add_variable();
  return sum(weighted((*this)[weight], integrand),
             {Quadrature{x, weight, low, high, features, rule}});
}

Features Calculus::substitute(const Features& features, const Assignment& assignment) {
  const auto change = [&](const Expression& part) { return substitute(part, assignment); };
  return features.changed(change, change);
}

Expression Calculus::substitute(const Expression& expression, const Assignment& assignment) {
  // Only the variables that a symbol needs are replaced in it, so the variables of a sum's own axes
  // stay.
  const auto replaced = [&](int input) -> Expression {
    Assignment own = assignment;
    std::erase_if(own,
                  [&](const auto& entry) { return !symbols_[input].needs.contains(entry.first); });
    if (own.empty()) return (*this)[input];
    const auto& meaning = symbols_[input].meaning;
    if (const auto* table = std::get_if<Lookup>(&meaning))
      return lookup(table->coefficients, substitute(table->position, own), table->edges);
    if (!std::holds_alternative<Sum>(meaning)) return own.at(input);
    auto [term, axes] = std::get<Sum>(meaning);
    for (Axis& axis : axes) {
      auto* quadrature = std::get_if<Quadrature>(&axis);
      if (!quadrature) continue;
      quadrature->low = substitute(quadrature->low, own);
      quadrature->high = substitute(quadrature->high, own);
      quadrature->features = substitute(quadrature->features, own);
    }
    return sum(substitute(term, own), std::move(axes));
  };
  const Id root = tape_->copy(expression);
  std::map<Id, Id> copies;
  for (const Id id : terms_of(root)) {
    const expression::Term term = (*tape_)[id];
    const auto [a, b, c] = term.all_operands;
    copies[id] = term.op == Opcode::load ? tape_->copy(replaced(term.input))
                 : term.op == Opcode::constant
                     ? id
                     : tape_->make(term.op, copies[a], copies[b], copies[c], term.message);
  }
  return handle(copies[root]);
}

Expression Calculus::precomputed(const Expression& expression) {
  const Variables free = needs(expression);
  if (known(expression) || !are_discrete(free)) return expression;
  if (free.empty()) {
    const bool is_symbol = (*tape_)[tape_->copy(expression)].op == Opcode::load;
    return is_symbol ? expression : scalar(value_of(expression));
  }
  const std::vector<Assignment> all = combinations(free);
  if (std::ssize(all) <= few_choices) {
    std::vector<Expression> choices;
    choices.reserve(all.size());
    for (const Assignment& each : all) choices.push_back(precomputed(substitute(expression, each)));
    return choose(combination_index(free), choices);
  }
  std::vector<Axis> axes;
  for (const Variable v : free)
    axes.emplace_back(Rows{{{v, graph_->constant(variable(v).categories)}}});
  Points grid = extended({}, axes);
  return element(apply(expression, grid), combination_index(free));
}

int Calculus::refined(int count) {
  ++approximations_;
  return static_cast<int>(std::ceil(count * fineness_));
}

std::vector<Id> Calculus::terms_of(Id root, const std::map<Id, Value>& leaves) const {
  std::set<Id> open{root};
  std::vector<Id> found;
  while (!open.empty()) {
    const Id id = found.emplace_back(open.extract(std::prev(open.end())).value());
    if (leaves.contains(id)) continue;
    for (const Id operand : (*tape_)[id].operands()) open.insert(operand);
  }
  std::ranges::reverse(found);
  return found;
}

Variables Calculus::needs(const Expression& expression) const {
  Variables all;
  for (const Id id : terms_of(tape_->copy(expression))) {
    const expression::Term& term = (*tape_)[id];
    if (term.op == Opcode::load) all.merge(Variables(symbols_[term.input].needs));
  }
  return all;
}

Variables Calculus::needs(const Features& features) const {
  Variables all;
  const auto note = [&](const Expression& part) { return all.merge(needs(part)), part; };
  features.changed(note, note);
  for (const Features::Edges& some : features.edges) {
    for (const auto& [variable, column] : some.rows.columns) all.erase(variable);
  }
  return all;
}

bool Calculus::moves(const Expression& expression) const {
  return std::ranges::any_of(terms_of(tape_->copy(expression)), [&](Id id) {
    return (*tape_)[id].op == Opcode::load && symbols_[(*tape_)[id].input].moves;
  });
}

bool Calculus::are_discrete(const Variables& variables) const {
  return std::ranges::all_of(variables, [&](Variable v) { return is_discrete(v); });
}

std::vector<Assignment> Calculus::combinations(const Variables& discrete) const {
  constexpr std::size_t most = 4096;
  std::vector<Assignment> all(1);
  for (const Variable v : discrete) {
    require(all.size() * variable(v).categories.size() <= most, "it depends on more than ", most,
            " combinations of categories");
    for (const Assignment& earlier : std::exchange(all, {})) {
      for (const double category : variable(v).categories) all.emplace_back(earlier)[v] = category;
    }
  }
  return all;
}

Expression Calculus::combination_index(const Variables& discrete) const {
  Expression index = 0;
  for (const Variable v : discrete) {
    const std::vector<double>& categories = variable(v).categories;
    const auto has_gap = [](double a, double b) { return b != a + 1 || a != std::floor(a); };
    Expression own = (*this)[v] - categories[0];
    if (std::ranges::adjacent_find(categories, has_gap) != categories.end()) {
      own = 0;
      for (const double next : std::span(categories).subspan(1)) own = own + ((*this)[v] >= next);
    }
    index = known(index) ? own : index * static_cast<double>(categories.size()) + own;
  }
  return index;
}

}  // namespace knode::detail::density
