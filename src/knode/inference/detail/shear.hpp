#pragma once

#include <knode/inference/detail/probe.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode::detail::inference {

/// A change of variables for a problem whose own variables are correlated beyond the precision of
/// its Hessian, as a and b are in a + b t for times t near 1e9. A variable is *weak* if the
/// variables before it can make up for nearly all of its effect. When a weak variable of the new
/// problem moves, the other variables follow it in just that way. So the little curvature that is
/// left can be measured on its own.
class Shear : public Objective {
 public:
  /// `hessian` must have been measured at `point`.
  Shear(Objective& objective, const Problem& problem, const Point& point, const Box& box,
        const Matrix& hessian);

  bool has_weak_variables() const { return !weak_.empty(); }
  /// Returns the problem in the new variables, which starts at `point`. The problem is invalid
  /// where a variable that follows a weak one passes its limit.
  Problem problem() const;
  void evaluate(std::span<const Index> ids, std::span<const double> points,
                std::span<double> values, std::span<double> gradients) override;

  /// Converts a minimum of that problem back to the original variables.
  Minimum restore(Minimum minimum) const;

 private:
  struct Weak {
    Index variable;
    Vector followers;  ///< how far each variable moves with it
    double second;     ///< its own second derivative
  };

  void to_original_variables(std::span<double> point) const;

  Objective& objective_;
  Index id_;
  Vector origin_;
  Box box_;
  std::vector<Index> strong_;
  std::vector<Weak> weak_;
};

}  // namespace knode::detail::inference
