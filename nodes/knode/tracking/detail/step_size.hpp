#pragma once

// Chooses the length of each step. docs/internals/tracking.md explains the estimate of a step's
// error.

#include <knode/tracking/detail/boundary.hpp>
#include <knode/tracking/detail/lookup.hpp>
#include <knode/tracking/tracks.hpp>

#include <numbers>

namespace knode::detail::tracking {

/// The field and the settings that all steps of a kernel share.
struct Stepping {
  FieldLookup field;
  double tolerance, per_turn;
  double longest_step;
  double shape_error;  ///< the error of direction, over a step's turn and its length^4
  int max_steps;

  Stepping(const field::Grid& grid, const StepOptions& options)
      : field(grid),
        tolerance(options.tolerance),
        per_turn(1 / (2 * std::numbers::pi * options.max_turns)),
        longest_step(std::min(grid.longest_step, 1e7)),
        shape_error(std::pow(grid.longest_step, -4) / 3000),
        max_steps(static_cast<int>(options.max_steps)) {}
};

/// The quantities of one step from which its error is estimated.
template <class Real>
struct StepMeasures {
  Real path;
  Real curvature, change;  ///< the larger curvature of the two ends, and their difference
  Real bulge;              ///< the second difference of the curvature that the field alone gives
  Real gyration;           ///< the square of the turn about the field, in radians for each cm
  Real behind;             ///< the path before this step
};

template <class Real>
class StepSize {
 public:
  using Mask = MaskOf<Real>;

  /// With `for_neighbours`, the steps also suit tracks whose directions are near that of this
  /// track.
  KNODE_INLINE StepSize(const Stepping& stepping, Real tolerance, bool for_neighbours)
      : stepping_(stepping),
        for_neighbours_(for_neighbours),
        tolerance_(tolerance > 0 ? tolerance : splat<Real>(stepping.tolerance)) {}

  KNODE_INLINE Real next() const { return next_; }

  /// Chooses the longest first step that the turning and the map's shape are likely to allow.
  KNODE_INLINE void start(const Mask& lanes, Real curvature, Real gyration,
                          const Expansion<Real>& goal) {
    const Real turn = root(gyration) + 1e-30, lever = lever_of(goal, Real()) + 1e-30;
    const Real path =
        least(over(splat<Real>(widest_turn), turn), splat<Real>(stepping_.longest_step));
    const Real rate = lever * (stepping_.shape_error * turn * least(path, lever) +
                               (1.5 * helix_error) * curvature * turn * gyration);
    next_ = lanes ? least(root(root(over(tolerance_, rate + 1e-200))), path) : next_;
  }

  /// Returns the lanes whose step was accurate enough, and chooses the length of the next step.
  KNODE_INLINE Mask accept(const Mask& lanes, const StepMeasures<Real>& step,
                           const Expansion<Real>& goal) {
    const Real h = step.path, turn = root(step.gyration);
    const Real error = error_of(step, turn, goal);
    const Mask good = lanes && error <= tolerance_;
    // The error grows with at least the square of the step, and at most its fourth power.
    const Real change =
        root(over(tolerance_, most(least(error, 20 * tolerance_), 1e-30 * tolerance_)));
    // A step that was cut short says little about longer ones.
    const Real grown =
        most(0.9 * h * least(root(change), splat<Real>(4)), least(next_, h * change));
    Real longest = splat<Real>(stepping_.longest_step);
    if (for_neighbours_) longest = least(over(splat<Real>(widest_turn), turn + 1e-30), longest);
    next_ = lanes ? least(good ? grown : 0.9 * h * change, longest) : next_;
    return good;
  }

 private:
  static constexpr double widest_turn = 0.3;
  /// A step that turns by x falls behind a helix by x^5 / 120 radians.
  static constexpr double helix_error = 1.0 / 120;

  // Returns the lever arm, which is how far an error of one radian in the direction would move the
  // end of the track. A track that meets its goal at a shallow angle has farther to go, and its
  // errors count for more.
  KNODE_INLINE static Real lever_of(const Expansion<Real>& goal, Real behind) {
    const Real inverse = over(splat<Real>(1), most(magnitude(goal.rate), splat<Real>(0.03)));
    return (magnitude(goal.value) * inverse + behind) * most(inverse, splat<Real>(1));
  }

  KNODE_INLINE Real error_of(const StepMeasures<Real>& step, Real turn,
                             const Expansion<Real>& goal) const {
    const Real h = step.path, twist = step.change * h, angle = turn * h;
    // The errors of turning all have the same sign, so they count as if every step of the path made
    // them. A step also changes the pitch a little, which matters after many turns.
    const Real whole = most(lever_of(goal, step.behind), h);
    const Real helix = angle * angle * (1 + turn * whole * angle * (1.0 / 6));
    const Real turning = whole * twist * helix_error *
                         most(helix, least(step.curvature * whole, splat<Real>(4)) * twist);
    const field::Grid& grid = stepping_.field.grid();
    if (grid.kind == field::Grid::Kind::uniform) return turning;

    const Real lever = most(lever_of(goal, Real()), h);
    const Real shape = angle * (h * h) * (h * h) * stepping_.shape_error;
    const Real cell = least(h, splat<Real>(grid.cell)), part = over(cell, h + 1e-30);
    const Real kink = step.bulge * part * part * cell * (1.0 / 6);
    // The error of one kink does not grow with a step of many cells, so it must not limit the next
    // step.
    const Mask harmless = part < 0.5 && lever * kink < tolerance_;
    return turning + lever * (shape + (harmless ? Real() : kink));
  }

  const Stepping& stepping_;
  bool for_neighbours_;
  Real tolerance_, next_{};
};

}  // namespace knode::detail::tracking
