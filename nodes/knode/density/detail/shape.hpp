#pragma once

// The shapes of a model, as expressions.

#include <knode/density/detail/tracer.hpp>

namespace knode::detail::density {

using Box = std::map<Variable, Interval>;

/// A piecewise polynomial of one variable. It is constant beyond its first and its last knot.
struct Piecewise {
  std::vector<double> knots;
  /// The coefficients of the rising powers of x - origin(k). Piece k ends at knot k.
  std::vector<std::vector<Expression>> pieces;
  /// So many of its derivatives, from the 0th on, are continuous at the inner knots.
  int continuous = 0;

  double origin(Index piece) const { return knots[std::max<Index>(piece - 1, 0)]; }
  Expression derivative(Index piece, int order, const Expression& x) const;
  Expression at(const Expression& x) const;
};

/// A function that is not yet normalised.
struct Part {
  enum class Sign { any, not_negative, positive };

  Expression value;
  Sign sign = Sign::not_negative;
  /// If it has a closed form, its integral along `x` from a to b.
  std::function<Expression(const Expression& a, const Expression& b)> area;
  /// The same for its product with a piecewise polynomial.
  std::function<Expression(const Piecewise&, const Interval&)> weighted_area;
  /// Its integral over the whole range of all its variables, if that is known.
  std::optional<Expression> total;
  /// Along `x`.
  Features features;
  /// Which settings it can take, and how to say that to a user.
  Expression is_valid = 1;
  std::string demand;
  /// Its logarithm, if that can be had where the value underflows.
  std::optional<Expression> log_value;
  /// If it is an acceptance of this form.
  std::optional<Piecewise> piecewise;

  // The builder of a shape need not set these.
  Variables of;
  /// The first of its variables that is continuous, or else -1.
  Variable x = -1;
  /// The features along its other variables.
  std::map<Variable, Features> other_features;
  std::string description;

  Features features_along(Variable variable) const;
};

class Integrator;

/// What a shape is built from. Its functions throw an InputError for settings that are missing.
struct ShapeInput {
  Integrator& integrator;
  Calculus& calculus;
  Tracer& tracer;
  const Factor& factor;
  /// In the order in which the user lists them.
  std::vector<Variable> of;
  Box box;
  std::string description;
  /// Where its value is needed, if that is beyond its range.
  std::optional<Interval> reach;

  /// Its one continuous variable.
  Variable variable() const;
  Expression x() const { return calculus[variable()]; }
  Interval range() const { return box.at(variable()); }

  bool has(const std::string& key) const { return factor.settings.contains(key); }
  Expression number(const std::string& key) const;
  Expression number_or(const std::string& key, double fallback) const;
  std::vector<Expression> list(const std::string& key) const;
  /// All numbers of a setting that is the same for all events, in one array.
  Value array(const std::string& key) const;
  /// Throws if a setting is a matrix with another number of rows.
  void check_rows(const std::string& key, Index rows) const;
  /// Those of a setting that must be known now.
  std::vector<double> constants(const std::string& key) const;
  bool flag(const std::string& key) const;
  /// The setting "edges", or else equal bins over the range.
  Value edges(Index bins) const;
  /// One of the factor's components, on another box.
  Part component(std::size_t k, const Box& its_box, std::optional<Interval> its_reach) const;
};

struct ShapeKind {
  std::string name;
  std::vector<std::string> keys, optional_keys;
  Part (*build)(const ShapeInput&);
};

const std::vector<ShapeKind>& shape_kinds();
/// Throws for an unknown name.
const ShapeKind& shape_named(const std::string& name);
Part build_part(const ShapeInput& input);

/// Below this, exp is near the smallest double, and its vector form is slow.
inline constexpr double lowest_exponent = -700;
/// exp(a), or 0 below that exponent.
Expression flushed_exp(const Expression& a);
/// The integral of exp(-t^2 / 2), which keeps its relative accuracy in both tails.
Expression bell_area(const Expression& a, const Expression& b);
/// With one weight fewer than parts they are fractions, and else they are scaled to add up to 1.
std::vector<Expression> fractions_of(std::vector<Expression> weights, std::size_t parts);

// The builders, by the files that have them.
Part basic_shape(const ShapeInput& input);
Part voigt_shape(const ShapeInput& input);
Part bernstein_shape(const ShapeInput& input);
Part johnson_su_shape(const ShapeInput& input);
Part hypatia_shape(const ShapeInput& input);
Part template_shape(const ShapeInput& input);
Part interpolated_template_shape(const ShapeInput& input);
Part moment_morph_shape(const ShapeInput& input);
Part kde_shape(const ShapeInput& input);
Part decay_shape(const ShapeInput& input);
Part convolution_shape(const ShapeInput& input);
Part acceptance_shape(const ShapeInput& input);

}  // namespace knode::detail::density
