#pragma once

#include <knode/inference/detail/probe.hpp>

#include <optional>

namespace knode::detail::inference {

/// Projected BFGS for one problem, turned inside out: while it is `searching` it offers a trial
/// point and is told the objective there, so that any number of them can share each evaluation.
class Descent {
 public:
  enum class State { searching, settled, stalled };

  Descent(Point start, Box box, double tolerance)
      : point_(std::move(start)),
        box_(std::move(box)),
        tolerance_(tolerance),
        edges_(point_.x.size()) {}

  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  /// Starts from here with this inverse Hessian, whose rows for pinned variables are 0.
  void restart(Matrix inverse);
  /// Likewise, but only from a clearly lower point at this step or a few shorter ones.
  void escape(Matrix inverse, Vector step, int shortenings);

  /// Moves by this step unless that is uphill, and searches on from there.
  void sidestep(Vector step);

  const Vector& trial() const { return trial_; }
  void advance(Point trial);

  State state() const { return state_; }
  const Point& point() const { return point_; }
  const Box& box() const { return box_; }
  const Matrix& inverse() const { return inverse_; }
  double edm() const { return edm_; }
  /// Whether the gradient presses the variable against a limit.
  bool holds(Index i) const;

 private:
  enum class Kind { descent, escape, sidestep };

  void choose_direction();
  std::optional<Vector> newton_direction(const std::vector<Index>& held) const;
  void begin_search(Vector direction);
  double limit_towards(Index i, double move) const {
    return move > 0 ? box_.upper[i] : box_.lower[i];
  }
  double reach(Index i) const;
  void try_step(double step);
  bool acceptable(const Point& trial, const Vector& move) const;
  void shorten(const Point& trial);
  void accept(Point trial);

  Point point_;
  Box box_;
  double tolerance_;
  Matrix inverse_;
  State state_ = State::stalled;
  double edm_ = 0;
  /// Where a variable last stopped just short of a limit at which the objective is invalid.
  std::vector<std::optional<double>> edges_;

  // The line search.
  Vector direction_, trial_;
  double step_ = 0;
  double first_limit_ = 0;  ///< the step at which a variable first meets its limit
  int shortenings_ = 0, most_shortenings_ = 0;
  bool stop_short_ = false;  ///< of the limits, since a point on one was invalid
  Kind kind_ = Kind::descent;
  std::optional<Point> fallback_;  ///< acceptable, while a longer step is tried
};

/// The inverse Hessian of the other variables once those at `fixed` are held: their rows become
/// 0. Empty if their block is not positive definite.
std::optional<Matrix> conditioned(Matrix inverse, const std::vector<Index>& fixed);

}  // namespace knode::detail::inference
