#pragma once

#include <knode/inference/detail/probe.hpp>

#include <optional>

namespace knode::detail::inference {

/// Leads from a poor start to the neighbourhood of a minimum, by Levenberg-Marquardt steps. Each
/// step needs a new matrix, which is the Gauss-Newton matrix or else the Hessian. As with a
/// Descent, the caller evaluates the objective at `trial` and passes the result to `advance`.
///
/// With damping alone, a variable with little effect could run off to where it has none. So each
/// variable also has a radius, which starts at half its size and grows while the steps succeed.
class TrustRegion {
 public:
  enum class State { needs_matrix, searching, finished };

  /// How the length of a step is measured. Each succeeds on some problems where the other fails.
  enum class Damping {
    marquardt,  ///< by each variable's effect, so that one with little effect moves freely
    levenberg   ///< relative to each variable's size, so that one with little effect waits
  };

  TrustRegion(Point start, Box box, Damping kind = Damping::marquardt);

  /// Returns whether this step from the start stays within the initial radii.
  bool contains(const Vector& step) const;

  void set_matrix(Matrix matrix);
  const Vector& trial() const { return trial_; }
  void advance(Point trial);

  State state() const { return state_; }
  const Point& point() const { return point_; }
  /// Returns the last matrix, which was measured at the point or one short step before it.
  const Matrix& matrix() const { return matrix_; }

 private:
  void weigh_variables();
  std::optional<Vector> solve(double damping) const;
  double predicted_gain(const Vector& step) const;
  void choose_step();

  Point point_;
  Box box_;
  Damping kind_;
  State state_ = State::needs_matrix;
  Matrix matrix_;
  Vector radii_;
  Vector weights_;  ///< of the damping
  double damping_, growth_ = 2;
  double stiffness_ = 0;  ///< the largest second derivative at the start, in relative terms
  int small_gains_ = 0;
  Vector step_, trial_;
};

}  // namespace knode::detail::inference
