#pragma once

#include <knode/density/detail/shape.hpp>

namespace knode::detail::density {

/// Integrates functions of a model's observables: in closed form, by quadrature, or on the model's
/// Monte Carlo sample. Discrete observables are summed.
class Integrator {
 public:
  /// The points of a rule along each continuous variable, before any features are added.
  enum class Effort { normalisation, picture };

  /// Axes that cover some variables, and the weight of each point.
  struct Measure {
    std::vector<Axis> axes;
    Expression weight = 1;
  };

  /// With `trusts_claims`, an integral that a user gives is used. Otherwise it is computed.
  Integrator(Calculus& calculus, const Model& model, bool trusts_claims);

  /// The same for a copy of its calculus.
  Integrator(const Integrator& other, Calculus& calculus)
      : calculus_(calculus),
        trusts_claims_(other.trusts_claims_),
        sampled_(other.sampled_),
        sample_(other.sample_),
        sample_weight_(other.sample_weight_) {}

  /// The observables of the Monte Carlo sample, its rows, and the weights of those, which add up
  /// to 1.
  const Variables& sampled() const { return sampled_; }
  const Rows& sample() const { return sample_; }
  const Expression& sample_weight() const { return sample_weight_; }
  bool is_sampled(const Variables& variables) const;

  std::optional<Expression> claimed(const Expression& integral);

  /// The integral over some of its variables, within a box.
  Expression integral(const Part& part, const Variables& over, const Box& box,
                      Effort effort = Effort::normalisation);
  /// The integral over all of them. It is a fault if that is not positive, or if a setting is
  /// invalid.
  Expression norm(const Part& part, const Box& box);

  Measure measure(const Part& part, const Variables& over, const Box& box, Effort effort);
  /// The features with typical values in place of the variables that they depend on.
  Features typical(const Features& features);
  Expression typical(const Expression& expression);

  /// 1 where these variables lie in the box.
  Expression is_inside(const Variables& variables, const Box& box) const;
  std::vector<double> categories_in(Variable variable, const Box& box) const;
  /// Whether the box has the variable's whole range.
  bool is_whole(Variable variable, const Box& box) const;

 private:
  Rule rule_for(const Features& features, std::size_t dimensions, Effort effort);
  Measure low_discrepancy_measure(const Variables& over, const Box& box, Effort effort);
  Assignment typical_values(const Variables& variables) const;

  Calculus& calculus_;
  bool trusts_claims_;
  Variables sampled_;
  Rows sample_;
  Expression sample_weight_;
};

}  // namespace knode::detail::density
