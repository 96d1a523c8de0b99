#pragma once

#include <knode/core/numbers.hpp>
#include <knode/inference/detail/metric.hpp>
#include <knode/inference/detail/probe.hpp>

#include <optional>
#include <utility>

namespace knode::detail::inference {

/// Projected BFGS for one problem, with reverse communication. While the state is `searching`, the
/// caller evaluates the objective at `trial` and passes the result to `advance`. So any number of
/// descents can share each call of the Objective.
class Descent {
 public:
  enum class State { searching, settled, stalled };

  Descent(Point start, Box box, double tolerance)
      : point_(std::move(start)),
        box_(std::move(box)),
        tolerance_(tolerance),
        edges_(point_.x.size()) {}

  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  /// Declares that the objective's values have rounding errors of this size, beyond the usual ones.
  void set_noise(double noise) { noise_ = noise; }
  /// Limits the next step, so that each variable moves by at most half its size, or by a few of its
  /// scales if that is more. The limit doubles with each step that succeeds.
  void limit_first_steps() { radius_ = 1; }
  void set_metric(Metric metric) { metric_ = std::move(metric); }
  Metric take_metric() { return std::exchange(metric_, {}); }
  /// Moves to a point that was found in another way.
  void move_to(Point point) { point_ = std::move(point); }

  /// Starts a line search from the current point, unless the EDM is small enough.
  void restart();
  /// Does the same along a given Newton step, which is more accurate than the metric's.
  void restart(Vector newton_step);
  /// Tries this step, and then up to `shortenings` shorter ones. The descent goes on only if one of
  /// them leads to a clearly lower point.
  void escape(Vector step, int shortenings);
  /// Moves to the best point of a line search that is still trying longer steps.
  void keep_best_trial() {
    if (fallback_) accept(*fallback_);
  }
  /// Ends the line search, if there is one.
  void halt() { state_ = state_ == State::searching ? State::stalled : state_; }
  /// Moves by this step unless it leads uphill, and goes on with the descent from there.
  void sidestep(Vector step);

  const Vector& trial() const { return trial_; }
  void advance(Point trial);

  State state() const { return state_; }
  const Point& point() const { return point_; }
  const Box& box() const { return box_; }
  const Metric& metric() const { return metric_; }
  double edm() const { return edm_; }
  /// Returns whether the gradient presses variable i against a limit.
  bool holds(Index i) const;
  std::vector<Index> held() const;
  /// Returns the last invalid point that the descent has met since its last step of full length.
  /// The vector is empty if there was none.
  const Vector& invalid_point() const { return invalid_; }

 private:
  enum class Kind { descent, escape, sidestep };

  Index size() const { return std::ssize(point_.x); }
  bool settles(const Vector& direction);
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
  double tolerance_, noise_ = 0;
  Metric metric_;
  State state_ = State::stalled;
  double edm_ = 0;
  double radius_ = infinity;  ///< the factor on the limit of `limit_first_steps`
  /// For each variable, where it last stopped just short of a limit at which the objective is
  /// invalid.
  std::vector<std::optional<double>> edges_;

  // The line search.
  Vector direction_, trial_, invalid_;
  double step_ = 0;
  double first_limit_ = 0;  ///< the step at which a variable first meets its limit
  int shortenings_ = 0, most_shortenings_ = 0;
  bool stop_short_ = false;  ///< of the limits, because a point on a limit was invalid
  Kind kind_ = Kind::descent;
  std::optional<Point> fallback_;  ///< an acceptable trial, kept while a longer step is tried
};

}  // namespace knode::detail::inference
