#pragma once

#include <knode/density/detail/shape.hpp>

namespace knode::detail::density {

/// Integrates functions of a model's observables: in closed form, by quadrature, or on the model's
/// Monte Carlo sample. Discrete observables are summed.
class Integrator {
 public:
  /// Chooses the number of points of a rule along each continuous variable, before any features are
  /// added.
  enum class Effort { normalisation, picture };

  /// Axes that cover some variables, and the weight of each point.
  struct Measure {
    std::vector<Axis> axes;
    Expression weight = 1;
  };

  /// With `uses_given_integrals`, an integral that the user gives is used. Otherwise that integral
  /// is computed.
  Integrator(Calculus& calculus, const Model& model, bool uses_given_integrals);

  /// Copies an integrator for use with a copy of its calculus.
  Integrator(const Integrator& other, Calculus& calculus)
      : calculus_(calculus),
        uses_given_integrals_(other.uses_given_integrals_),
        sampled_(other.sampled_),
        sample_(other.sample_),
        sample_weight_(other.sample_weight_) {}

  /// These return the observables of the Monte Carlo sample, its rows, and the rows' weights, which
  /// add up to 1.
  const Variables& sampled() const { return sampled_; }
  const Rows& sample() const { return sample_; }
  const Expression& sample_weight() const { return sample_weight_; }
  bool is_sampled(const Variables& variables) const;

  /// Returns the integral that the user gives, or nothing if the integral must be computed instead.
  std::optional<Expression> given_integral(const Expression& integral);

  /// Returns the integral of a part over the variables `over`, within a box.
  Expression integral(const Part& part, const Variables& over, const Box& box,
                      Effort effort = Effort::normalisation);
  /// Returns the integral of a part over all its variables. It is a fault if the integral is not
  /// positive, or if a setting is invalid.
  Expression norm(const Part& part, const Box& box);

  Measure measure(const Part& part, const Variables& over, const Box& box, Effort effort);
  /// Returns the features with typical values in place of the variables that they depend on.
  Features typical(const Features& features);
  Expression typical(const Expression& expression);

  /// Returns an expression that is 1 where these variables lie in the box, and 0 elsewhere.
  Expression is_inside(const Variables& variables, const Box& box) const;
  std::vector<double> categories_in(Variable variable, const Box& box) const;
  /// Returns whether the box covers the variable's whole range.
  bool is_whole(Variable variable, const Box& box) const;

 private:
  Rule rule_for(const Features& features, std::size_t dimensions, Effort effort);
  Measure low_discrepancy_measure(const Variables& over, const Box& box, Effort effort);
  Assignment typical_values(const Variables& variables) const;

  Calculus& calculus_;
  bool uses_given_integrals_;
  Variables sampled_;
  Rows sample_;
  Expression sample_weight_;
};

}  // namespace knode::detail::density
