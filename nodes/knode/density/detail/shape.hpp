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
  /// The number of derivatives, from the 0th on, that are continuous at the inner knots.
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
  /// Returns the integral along `x` from a to b. It is null if the integral has no closed form.
  std::function<Expression(const Expression& a, const Expression& b)> area;
  /// Returns the integral of the product with a piecewise polynomial. It may be null too.
  std::function<Expression(const Piecewise&, const Interval&)> weighted_area;
  /// The integral over the whole range of all variables, if that is known.
  std::optional<Expression> total;
  /// The peaks and kinks along `x`.
  Features features;
  /// The condition that valid settings meet, and the text that tells the user of that condition.
  Expression is_valid = 1;
  std::string demand;
  /// The logarithm of the value, if it can be computed even where the value underflows.
  std::optional<Expression> log_value;
  /// This is set if the part is an acceptance that is a piecewise polynomial.
  std::optional<Piecewise> piecewise;

  // The builder of a shape need not set the remaining members.
  Variables of;
  /// The first of its variables that is continuous, or else -1.
  Variable x = -1;
  /// The features along its other variables.
  std::map<Variable, Features> other_features;
  std::string description;

  Features features_along(Variable variable) const;
};

class Integrator;

/// The input of a shape's builder. Its functions throw an InputError if a setting is missing.
struct ShapeInput {
  Integrator& integrator;
  Calculus& calculus;
  Tracer& tracer;
  const Factor& factor;
  /// The shape's observables, in the order in which the user lists them.
  std::vector<Variable> of;
  Box box;
  std::string description;
  /// The interval in which the shape's value is needed, if that reaches beyond the shape's range.
  std::optional<Interval> reach;

  /// Returns the shape's continuous variable. Throws unless there is exactly one.
  Variable variable() const;
  Expression x() const { return calculus[variable()]; }
  Interval range() const { return box.at(variable()); }

  bool has(const std::string& key) const { return factor.settings.contains(key); }
  Expression number(const std::string& key) const;
  Expression number_or(const std::string& key, double fallback) const;
  std::vector<Expression> list(const std::string& key) const;
  /// Returns all numbers of a setting in one array. The setting must be the same for all events.
  Value array(const std::string& key) const;
  /// Throws if the setting is a matrix that does not have `rows` rows.
  void check_rows(const std::string& key, Index rows) const;
  /// Returns the numbers of a setting that must be known while the shape is built.
  std::vector<double> constants(const std::string& key) const;
  bool flag(const std::string& key) const;
  /// Returns the setting "edges", or else the edges of equal bins over the range.
  Value edges(Index bins) const;
  /// Builds component k of the factor on another box.
  Part component(std::size_t k, const Box& its_box, std::optional<Interval> its_reach) const;
};

struct ShapeKind {
  std::string name;
  std::vector<std::string> keys, optional_keys;
  Part (*build)(const ShapeInput&);

  /// Returns the keys that a job can give this shape, including "components" if it has any.
  std::vector<std::string> job_keys() const;
};

const std::vector<ShapeKind>& shape_kinds();
/// Returns the kind of shape with this name. Throws an InputError for an unknown name.
const ShapeKind& shape_named(const std::string& name);
Part build_part(const ShapeInput& input);

/// Below this exponent, exp is near the smallest double, and its vector form is slow.
inline constexpr double lowest_exponent = -700;
/// Returns exp(a), or 0 if a is below lowest_exponent.
Expression flushed_exp(const Expression& a);
/// Returns the integral of exp(-t^2 / 2) from a to b. It keeps its relative accuracy in both tails.
Expression gaussian_area(const Expression& a, const Expression& b);
/// Returns the fractions of N parts. Given N - 1 weights, those are fractions, and the last part
/// gets the rest. Given N weights, it scales them to add up to 1.
std::vector<Expression> fractions_of(std::vector<Expression> weights, std::size_t parts);

// The builders of the shapes, in the order of the files that define them.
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
