// How a Calculus turns its expressions into nodes.

#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/calculus.hpp>
#include <knode/density/detail/lookup.hpp>
#include <knode/density/detail/separation.hpp>
#include <knode/graph/detail/traversal.hpp>

#include <algorithm>

namespace knode::detail::density {
namespace {

using expression::ExpressionLimits;
using expression::Id;
using expression::Opcode;

Shape ones(int rank) { return Shape(std::vector<Index>(rank, 1)); }

bool depends_on_parameters(const Value& value) {
  const std::vector<bool> needed = graph::ancestors(value.graph(), {value});
  return std::ranges::any_of(value.graph().parameters(),
                             [&](const Parameter& p) { return needed[p.node]; });
}

}  // namespace

// If the points are events, a stored array keeps the full extent of all axes up to the last one
// that it needs. Its adjoint is then not a sum over the events, so only scalars and tables need
// such sums.
Points Calculus::restricted(const Points& points, const Variables& variables) const {
  Points part{ones(points.shape.rank())};
  for (const Variable v : variables) {
    part.values[v] = points.values.at(v);
    part.shape = broadcast("density", part.shape, part.values[v].shape());
  }
  if (!points.events || variables.empty()) return part;
  part.events = points.events;
  bool is_inside = false;
  for (int d = part.shape.rank() - 1; d >= 0; --d) {
    is_inside |= part.shape[d] > 1 || d == 0;
    if (is_inside) part.shape = part.shape.with(d, points.shape[d]);
  }
  return part;
}

Panels Calculus::panels(const Points& points, const Quadrature& quadrature) {
  const Features& features = quadrature.features;
  Variables variables = needs(features);
  variables.merge(needs(quadrature.low + quadrature.high));
  Points rows = restricted(points, variables);
  const auto array = [&](const Expression& place) {
    return needs(place).empty() ? value_of(place) : apply(place, rows);
  };
  PanelInputs inputs{array(quadrature.low), array(quadrature.high)};
  std::set<std::pair<Id, Id>> seen;
  const auto is_new = [&](const Expression& a, const Expression& b) {
    return seen.emplace(tape_->copy(a), tape_->copy(b)).second;
  };
  for (const auto& [center, width] : features.peaks) {
    if (is_new(center, width)) inputs.peaks.emplace_back(array(center), array(width));
  }
  for (const Expression& root : features.roots) {
    if (is_new(root, 0)) inputs.roots.push_back(array(root));
  }
  std::vector<double> fixed;
  for (const Expression& kink : features.kinks) {
    if (!is_new(kink, 0)) continue;
    const std::optional<double> place = known(kink);
    if (!place) {
      inputs.kinks.push_back({array(kink), 1});
    } else if (*place > known(quadrature.low).value_or(-infinity) &&
               *place < known(quadrature.high).value_or(infinity)) {
      fixed.push_back(*place);
    }
  }
  if (!fixed.empty()) inputs.kinks.push_back({graph_->constant(fixed), std::ssize(fixed)});
  for (const auto& [edge_rows, place] : features.edges) {
    if (!is_new(place, 0)) continue;
    Points grid = extended(rows, {edge_rows});
    inputs.kinks.push_back({apply(place, grid), edge_rows.size()});
  }
  return add_panels(inputs, rows.shape, quadrature.rule);
}

Points Calculus::extended(Points points, const std::vector<Axis>& axes) {
  for (const Axis& axis : axes) {
    std::map<Variable, Value> added;
    if (const auto* quadrature = std::get_if<Quadrature>(&axis)) {
      const Panels mesh = panels(points, *quadrature);
      added = {{quadrature->x, mesh.points}, {quadrature->weight, mesh.weights}};
    } else {
      Shape shape = ones(points.shape.rank());
      shape.push_back(std::get<Rows>(axis).size());
      for (const auto& [v, column] : std::get<Rows>(axis).columns)
        added[v] = graph_->view(bound(column), shape);
    }
    for (auto& [v, value] : points.values) {
      Shape shape = value.shape();
      shape.push_back(1);
      value = graph_->view(value, shape);
    }
    const Index size = added.begin()->second.shape()[points.shape.rank()];
    points.shape.push_back(size);
    points.stored.clear();
    for (auto& [v, value] : added) {
      if (points.events && std::holds_alternative<Rows>(axis) && depends_on_parameters(value)) {
        const Variable row = add_variable();
        points.values[row] = graph_->view(graph_->constant(counting(size)), value.shape());
        value = apply(element(value, (*this)[row]), points);
      }
      points.values[v] = value;
    }
  }
  return points;
}

Value Calculus::symbol_at(int input, const Points& points) {
  const Symbol symbol = symbols_[input];
  if (std::holds_alternative<Free>(symbol.meaning)) return points.values.at(input);
  if (const auto* value = std::get_if<Value>(&symbol.meaning)) {
    const Value own = bound(*value);
    return own.shape().rank() == 0 ? own : graph_->view(own, {});
  }
  Points own = restricted(points, symbol.needs);
  if (const auto* table = std::get_if<Lookup>(&symbol.meaning))
    return add_lookup(bound(table->coefficients), apply(table->position, own), bound(table->edges),
                      own.events);
  const auto& [term, axes] = std::get<Sum>(symbol.meaning);
  Points grid = extended(own, axes);
  constexpr Index most_points = Index{1} << 34;
  require(grid.shape.size() <= most_points, "its numerical integrals would have ",
          grid.shape.size(), " points in all, and the limit is ", most_points,
          "; let fewer settings depend on conditional observables, or give the integral");
  if (symbol.needs.empty() && symbol.moves) {
    if (const std::optional<Expression> cached = sum_by_basis(*this, term, grid))
      return value_of(*cached);
  }
  return graph_->view(apply(term, grid, {"integral", static_cast<int>(axes.size())}), own.shape);
}

Value Calculus::apply(const Expression& expression, Points& points, const Application& how) {
  Node node{.op = how.op, .objective_scale = how.objective_scale, .events = points.events};
  const auto own = std::make_shared<expression::Tape>();
  const Id root = tape_->copy(expression);
  std::map<Id, Id> copies;
  for (const Id id : terms_of(root, points.stored)) {
    const expression::Term term = (*tape_)[id];
    const auto [a, b, c] = term.all_operands;
    if (term.op == Opcode::load && !points.stored.contains(id))
      points.stored[id] = symbol_at(term.input, points);
    if (points.stored.contains(id)) {
      copies[id] = own->load(static_cast<int>(node.inputs.size()));
      node.inputs.push_back(points.stored[id]);
    } else {
      copies[id] = term.op == Opcode::constant
                       ? own->number(term.number)
                       : own->make(term.op, copies[a], copies[b], copies[c], term.message);
    }
  }
  const bool is_input =
      own->size() == 1 && node.inputs.size() == 1 && node.inputs[0].shape() == points.shape;
  if (is_input && how.summed == 0 && how.not_finite.empty() && how.objective_scale == 1)
    return node.inputs[0];
  require(std::ssize(node.inputs) <= ExpressionLimits::inputs, "the density uses ",
          node.inputs.size(), " different observables, scalars and tables, and the limit is ",
          ExpressionLimits::inputs, "; give the settings that never change as plain numbers");

  const int kept = points.shape.rank() - how.summed;
  Description& description = node.description.emplace(
      Description{expression::Tape::handle(own, copies[root]), points.shape, {}, how.not_finite});
  for (int d = kept; d < points.shape.rank(); ++d) description.summed_axes.push_back(d);
  node.outputs = {Shape(std::span(points.shape.begin(), kept))};
  node.replayable = !(points.events && points.events->spans_ranks);
  return graph_->add(std::move(node));
}

Value Calculus::value_of(const Expression& expression, const Application& how) {
  const std::optional<double> number = known(expression);
  Points none;
  return number ? graph_->constant(*number) : apply(expression, none, how);
}

}  // namespace knode::detail::density
