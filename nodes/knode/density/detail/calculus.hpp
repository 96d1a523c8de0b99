#pragma once

// Expressions of variables, such as a model's observables. The leaves of an expression are
// variables, scalars of a graph, lookups in tables, and sums over other variables. An integral is
// such a sum. An expression becomes nodes of the graph when it is applied to points.

#include <knode/density/detail/panels.hpp>
#include <knode/expression/detail/tape.hpp>
#include <knode/expression/functions.hpp>
#include <knode/pdf/model.hpp>

#include <set>
#include <variant>

namespace knode::detail::density {

using expression::known;

using Variable = int;
using Variables = std::set<Variable>;
using Assignment = std::map<Variable, Expression>;

/// An axis along which the variables take the elements of these vectors, row by row.
struct Rows {
  std::map<Variable, Value> columns;

  Index size() const { return columns.begin()->second.shape().size(); }
};

/// The places along one variable that a mesh must resolve. PanelInputs explains the kinds.
struct Features {
  struct Peak {
    Expression center, width;
  };
  /// A kink for each of the rows.
  struct Edges {
    Rows rows;
    Expression place;
  };

  std::vector<Peak> peaks;
  std::vector<Expression> kinks, roots;
  std::vector<Edges> edges;

  void add(const Features& others);
  /// Returns a copy with `place` applied to each place, and `width` applied to each width.
  Features changed(const std::function<Expression(const Expression&)>& place,
                   const std::function<Expression(const Expression&)>& width) const;
};

/// An axis along which the variables `x` and `weight` take the points and the weights of a
/// quadrature rule.
struct Quadrature {
  Variable x, weight;
  Expression low, high;
  Features features;
  Rule rule;
};

using Axis = std::variant<Rows, Quadrature>;

/// A grid on which variables have values. Each value has the rank of the grid and broadcasts to it.
struct Points {
  Shape shape;
  std::map<Variable, Value> values;
  /// If this is set, the first axis runs over events.
  std::optional<EventAxis> events;
  /// The terms that have already been computed on these points, and need not be computed again.
  std::map<expression::Id, Value> stored;
};

/// The options of the node that Calculus::apply adds.
struct Application {
  std::string op = "density";
  /// The number of trailing axes that are summed.
  int summed = 0;
  /// The message for a result that is not finite, as in a Description.
  std::string not_finite;
  double objective_scale = 1;
};

/// Owns the expressions of one density, and turns them into nodes.
class Calculus {
 public:
  struct Free {
    Interval range;
    std::vector<double> categories;  ///< empty unless it is discrete
  };
  struct Lookup {
    Value coefficients, edges;
    Expression position;
  };
  struct Sum {
    Expression term;
    std::vector<Axis> axes;
  };
  /// What an input of the tape stands for.
  struct Symbol {
    std::variant<Free, Value, Lookup, Sum> meaning;
    Variables needs;
    bool moves = false;  ///< with a parameter that is free now
  };

  explicit Calculus(Graph& graph, double fineness = 1) : graph_(&graph), fineness_(fineness) {}

  /// Returns a copy that adds its nodes to another graph. `bind` must translate a value of this
  /// graph into a value of the other graph.
  Calculus in(Graph& graph, std::function<Value(const Value&)> bind) const;
  Graph& graph() const { return *graph_; }
  /// Returns the values of the graph that the expressions use.
  std::vector<Value> values() const;

  // Building expressions.
  Variable add_variable(Free free = {});
  Expression operator[](Variable variable) const { return handle(tape_->load(variable)); }
  const Free& variable(Variable v) const { return std::get<Free>(symbols_[v].meaning); }
  bool is_discrete(Variable v) const { return !variable(v).categories.empty(); }
  Expression scalar(const Value& value);
  /// Returns a lookup in a piecewise polynomial, which add_lookup describes.
  Expression lookup(const Value& coefficients, const Expression& position, const Value& edges = {});
  /// Returns the element of a vector at `index`, which must be a whole number.
  Expression element(const Value& vector, const Expression& index);
  /// Adds a vector to `rows`, and returns the variable that takes its elements in a sum over those
  /// rows.
  Expression add_column(Rows& rows, const Value& vector);
  /// Returns the sum of the term over the grid of the axes. For a quadrature, the term must include
  /// the weight.
  Expression sum(const Expression& term, std::vector<Axis> axes);
  Expression integral(const Expression& integrand, Variable x, const Expression& low,
                      const Expression& high, const Features& features, const Rule& rule);
  Expression substitute(const Expression& expression, const Assignment& assignment);
  Features substitute(const Features& features, const Assignment& assignment);
  /// Returns an equivalent expression. If the expression needs no variable, or only discrete ones,
  /// its values are computed once and not at each point.
  Expression precomputed(const Expression& expression);

  /// Returns the number of a mesh's panels or a table's cells, multiplied by the model's fineness.
  /// Each call counts as one of the `approximations`.
  int refined(int count);
  int approximations() const { return approximations_; }

  // Questions about expressions.
  /// Returns the variables that an expression depends on.
  Variables needs(const Expression& expression) const;
  Variables needs(const Features& features) const;
  bool are_discrete(const Variables& variables) const;
  /// Returns the expression's value at the parameters' present values, if the host can compute it
  /// without any array. The estimate serves to choose the size of a mesh.
  std::optional<double> estimate(const Expression& expression) const;
  /// Returns all combinations of the variables' categories.
  std::vector<Assignment> combinations(const Variables& discrete) const;
  /// Returns the position of a point's categories among those combinations.
  Expression combination_index(const Variables& discrete) const;

  // Access to the terms of expressions.
  expression::Tape& tape() const { return *tape_; }
  Expression handle(expression::Id id) const { return expression::Tape::handle(tape_, id); }
  const Symbol& symbol(int input) const { return symbols_[input]; }
  /// Returns the terms that a root is made of, in rising order. The search does not enter `leaves`.
  std::vector<expression::Id> terms_of(expression::Id root,
                                       const std::map<expression::Id, Value>& leaves = {}) const;

  // Applying expressions to points.
  /// Returns the points with one more axis for each of the `axes`.
  Points extended(Points points, const std::vector<Axis>& axes);
  Panels panels(const Points& points, const Quadrature& quadrature);
  /// Adds a node that computes the expression at the points. The result has the shape of the
  /// points, without the axes that are summed.
  Value apply(const Expression& expression, Points& points, const Application& how = {});
  /// Returns the value of an expression that needs no variable.
  Value value_of(const Expression& expression, const Application& how = {});

 private:
  Expression add_symbol(Symbol symbol);
  bool moves(const Expression& expression) const;
  Value bound(const Value& value) const {
    return value && &value.graph() != graph_ ? bind_(value) : value;
  }
  Value symbol_at(int input, const Points& points);
  /// Returns the smallest part of the grid on which a function of these variables can be computed.
  Points restricted(const Points& points, const Variables& variables) const;

  Graph* graph_;
  std::function<Value(const Value&)> bind_;
  double fineness_;
  int approximations_ = 0;
  std::shared_ptr<expression::Tape> tape_ = std::make_shared<expression::Tape>();
  std::deque<Symbol> symbols_;
};

/// Returns the choice at `index`, which must be a whole number.
Expression choose(const Expression& index, const std::vector<Expression>& choices);

/// Returns an expression that is 1 where x is one of the values, and 0 elsewhere.
Expression is_among(const Expression& x, const std::vector<double>& values);

/// Returns weight * value, which is 0 where the weight is 0, even if the value is not finite there.
inline Expression weighted(const Expression& weight, const Expression& value) {
  return expression::Tape::apply(expression::Opcode::gate, weight, value);
}

/// Calls `check` with a message that may contain a user's braces. If `before_row` is given, the
/// message continues with that text and the number of the row.
Expression checked(const Expression& value, const Expression& condition, const std::string& message,
                   const char* before_row = nullptr);

/// Returns the vector 0, 1, ..., size - 1.
HostArray counting(Index size);

/// For up to this many choices, a chain of `where` is faster than a lookup.
inline constexpr Index few_choices = 8;

}  // namespace knode::detail::density
