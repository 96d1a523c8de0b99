#pragma once

// Expressions of variables, such as a model's observables. Beside the variables, their leaves are
// scalars of a graph, lookups in tables, and sums over other variables, which is what integrals
// are. An expression becomes nodes of the graph when it is applied to points.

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

/// The variables take the elements of these vectors, row by row.
struct Rows {
  std::map<Variable, Value> columns;

  Index size() const { return columns.begin()->second.shape().size(); }
};

/// The places along one variable where a mesh needs care. PanelInputs explains the kinds.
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
  /// With `place` applied to each place, and `width` to each width.
  Features changed(const std::function<Expression(const Expression&)>& place,
                   const std::function<Expression(const Expression&)>& width) const;
};

/// The variables `x` and `weight` take the points and the weights of a rule.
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
  /// If it is set, the first axis runs over events.
  std::optional<EventAxis> events;
  /// The terms that have been computed on these points, and are read from there.
  std::map<expression::Id, Value> stored;
};

/// What becomes of an expression that is applied to points.
struct Application {
  std::string op = "density";
  /// So many of the last axes are summed.
  int summed = 0;
  /// As in a Description.
  std::string not_finite;
  double objective_scale = 1;
};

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

  /// A copy that adds its nodes to another graph, into which `bind` brings this one's values.
  Calculus in(Graph& graph, std::function<Value(const Value&)> bind) const;
  Graph& graph() const { return *graph_; }
  /// The values of the graph that its expressions rest on.
  std::vector<Value> values() const;

  // Building expressions.
  Variable add_variable(Free free = {});
  Expression operator[](Variable variable) const { return handle(tape_->load(variable)); }
  const Free& variable(Variable v) const { return std::get<Free>(symbols_[v].meaning); }
  bool is_discrete(Variable v) const { return !variable(v).categories.empty(); }
  Expression scalar(const Value& value);
  /// See add_lookup.
  Expression lookup(const Value& coefficients, const Expression& position, const Value& edges = {});
  /// The element of a vector that a whole number picks.
  Expression element(const Value& vector, const Expression& index);
  /// Adds a variable that takes the elements of a vector in a sum over these rows.
  Expression add_column(Rows& rows, const Value& vector);
  /// The sum over the grid of the axes. The term of a quadrature must hold its weight.
  Expression sum(const Expression& term, std::vector<Axis> axes);
  Expression integral(const Expression& integrand, Variable x, const Expression& low,
                      const Expression& high, const Features& features, const Rule& rule);
  Expression substitute(const Expression& expression, const Assignment& assignment);
  Features substitute(const Features& features, const Assignment& assignment);
  /// The same function. If it needs no variable, or only discrete ones, its values are computed
  /// once and not at each point.
  Expression settled(const Expression& expression);

  /// The number of a mesh's panels or a table's cells, for the model's fineness. It counts the
  /// approximations that are made.
  int refined(int count);
  int approximations() const { return approximations_; }

  // Questions about expressions.
  Variables needs(const Expression& expression) const;
  Variables needs(const Features& features) const;
  bool are_discrete(const Variables& variables) const;
  /// Its value at the parameters' present values, if the host can tell that without any array. It
  /// serves to choose the size of a mesh.
  std::optional<double> estimate(const Expression& expression) const;
  /// All combinations of the categories, and the position of the present one among those.
  std::vector<Assignment> combinations(const Variables& discrete) const;
  Expression combination_index(const Variables& discrete) const;

  // Their terms.
  expression::Tape& tape() const { return *tape_; }
  Expression handle(expression::Id id) const { return expression::Tape::handle(tape_, id); }
  const Symbol& symbol(int input) const { return symbols_[input]; }
  /// The terms that a root is made of, in rising order. The search does not enter `leaves`.
  std::vector<expression::Id> terms_of(expression::Id root,
                                       const std::map<expression::Id, Value>& leaves = {}) const;

  // Applying them.
  /// The points with one more axis for each of these.
  Points extended(Points points, const std::vector<Axis>& axes);
  Panels panels(const Points& points, const Quadrature& quadrature);
  /// An array of the points' shape, without the axes that are summed.
  Value apply(const Expression& expression, Points& points, const Application& how = {});
  /// Of an expression that needs no variable.
  Value value_of(const Expression& expression, const Application& how = {});

 private:
  Expression add_symbol(Symbol symbol);
  bool moves(const Expression& expression) const;
  Value bound(const Value& value) const {
    return value && &value.graph() != graph_ ? bind_(value) : value;
  }
  Value symbol_at(int input, const Points& points);
  /// The smallest part of the grid on which a function of these variables can be computed.
  Points restricted(const Points& points, const Variables& variables) const;

  Graph* graph_;
  std::function<Value(const Value&)> bind_;
  double fineness_;
  int approximations_ = 0;
  std::shared_ptr<expression::Tape> tape_ = std::make_shared<expression::Tape>();
  std::deque<Symbol> symbols_;
};

/// The choice at a position that is a whole number.
Expression choose(const Expression& index, const std::vector<Expression>& choices);

/// 1 where x is one of these values.
Expression is_among(const Expression& x, const std::vector<double>& values);

/// A product that is 0 where the weight is, whatever the other factor is there.
inline Expression weighted(const Expression& weight, const Expression& value) {
  return expression::Tape::apply(expression::Opcode::gate, weight, value);
}

/// `check` with a message that may hold a user's braces. It can be asked to name the row.
Expression checked(const Expression& value, const Expression& condition, const std::string& message,
                   const char* before_row = nullptr);

/// 0, 1, 2 and so on.
HostArray counting(Index size);

/// Where the nodes are so few, a chain of `where` is faster than a lookup.
inline constexpr Index few_choices = 8;

}  // namespace knode::detail::density
