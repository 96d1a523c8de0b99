#pragma once

// How long a step may be. docs/architecture.md gives the reasons for the estimate of its error.

#include <knode/tracking/detail/boundary.hpp>
#include <knode/tracking/detail/lookup.hpp>
#include <knode/tracking/tracks.hpp>

#include <numbers>

namespace knode::detail::tracking {

/// What all steps of a kernel share.
struct Stepping {
  FieldLookup field;
  double tolerance, per_turn;
  double longest_step, shape_error;  ///< the latter for each cm^4 of a step, and radian of its turn
  int max_steps;

  Stepping(const field::Grid& grid, const StepOptions& options)
      : field(grid),
        tolerance(options.tolerance),
        per_turn(1 / (2 * std::numbers::pi * options.max_turns)),
        longest_step(std::min(grid.longest_step, 1e7)),
        shape_error(std::pow(grid.longest_step, -4) / 3000),
        max_steps(static_cast<int>(options.max_steps)) {}
};

/// The sizes of what a step has met.
template <class Real>
struct StepSurvey {
  Real path;
  Real curvature, change;  ///< the larger at its two ends, and their difference
  Real bulge;              ///< the second difference of the curvature that the field alone gives
};

template <class Real>
class StepSize {
 public:
  using Mask = MaskOf<Real>;

  KNODE_INLINE StepSize(const Stepping& stepping, Real tolerance)
      : stepping_(stepping),
        tolerance_(tolerance > 0 ? tolerance : splat<Real>(stepping.tolerance)) {}

  KNODE_INLINE Real next() const { return next_; }

  /// Half a radian, or less if the map's shape would not allow that.
  KNODE_INLINE void start(const Mask& lanes, Real curvature, const Course<Real>& goal) {
    const Real turn = curvature + 1e-30, lever = lever_of(goal, Real()) + 1e-30;
    Real path = least(over(splat<Real>(0.5), turn), splat<Real>(stepping_.longest_step));
    if (stepping_.shape_error > 0) {
      const Real rate = stepping_.shape_error * turn * lever * least(path, lever);
      path = least(root(root(over(tolerance_, rate + 1e-200))), path);
    }
    next_ = lanes ? path : next_;
  }

  /// Returns the lanes whose step was good enough.
  KNODE_INLINE Mask judge(const Mask& lanes, const StepSurvey<Real>& step,
                          const Course<Real>& goal) {
    const Real h = step.path, error = error_of(step, lever_of(goal, h));
    const Mask good = lanes && error <= tolerance_;
    // The error grows with at least the square of the step, and at most its fourth power.
    const Real change =
        root(over(tolerance_, most(least(error, 20 * tolerance_), 1e-30 * tolerance_)));
    // A step that was cut short says little about longer ones.
    const Real grown =
        most(0.9 * h * least(root(change), splat<Real>(4)), least(next_, h * change));
    next_ =
        lanes ? least(good ? grown : 0.9 * h * change, splat<Real>(stepping_.longest_step)) : next_;
    return good;
  }

 private:
  // How far an error of a radian in the direction would move the end of the track.
  KNODE_INLINE static Real lever_of(const Course<Real>& goal, Real path) {
    return most(over(magnitude(goal.value), most(magnitude(goal.rate), splat<Real>(0.25))), path);
  }

  KNODE_INLINE Real error_of(const StepSurvey<Real>& step, Real lever) const {
    const Real h = step.path, twist = step.change * h;
    const Real turning =
        least(step.curvature * lever, splat<Real>(4)) * twist * twist * (1.0 / 120);
    const field::Grid& grid = stepping_.field.grid();
    if (grid.kind == field::Grid::Kind::uniform) return lever * turning;

    const Real shape = step.curvature * h * (h * h) * (h * h) * stepping_.shape_error;
    const Real cell = least(h, splat<Real>(grid.cell)), part = over(cell, h + 1e-30);
    const Real kink = step.bulge * part * part * cell * (1.0 / 6);
    // One kink does not grow with a step of many cells, so it must not hold the next one back.
    const Mask harmless = part < 0.5 && lever * kink < tolerance_;
    return lever * (turning + shape + (harmless ? Real() : kink));
  }

  const Stepping& stepping_;
  Real tolerance_, next_{};
};

}  // namespace knode::detail::tracking
