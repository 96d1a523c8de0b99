#pragma once

// Adaptive Runge-Kutta-Nystrom integration of r'' = bending r' x B(r).

#include <knode/tracking/detail/goals.hpp>
#include <knode/tracking/detail/step_size.hpp>
#include <knode/tracking/detail/tangents.hpp>

namespace knode::detail::tracking {

template <class Real, class Goal, class Derivatives>
class Stepper {
 public:
  using Mask = MaskOf<Real>;

  KNODE_INLINE Stepper(const Stepping& stepping, Track<Real>& track, Goal& goal,
                       Derivatives& tangents, const Mask& active)
      : stepping_(stepping),
        boundary_(stepping.field.grid()),
        track_(track),
        goal_(goal),
        tangents_(tangents),
        size_(stepping, track.tolerance, Derivatives::wanted),
        active_(active),
        inside_(boundary_.contains(track.position)) {}

  KNODE_INLINE void run() {
    Mask entering = active_ && inside_;
    KNODE_NO_UNROLL
    for (int round = 0; round < stepping_.max_steps && any(active_); ++round) {
      if (any(active_ && !inside_)) entering = go_straight() || entering;
      if (any(entering)) enter(entering);
      entering = Mask();

      const Expansion<Real> ahead = goal_.expand(track_);
      const Real horizon = most(size_.next(), short_step_);
      const WallAhead<Real> wall =
          boundary_.exit(track_.position, track_.direction, track_.curvature, horizon, active_);
      const Mask near = active_ && ahead.value != 0 && ahead.value + ahead.reach(horizon) > 0;
      Real to_goal = ahead.value == 0 ? Real() : splat<Real>(infinity);
      Real longest = size_.next();
      if (any(near)) {
        to_goal = near ? ahead.path_to_first_zero() : to_goal;
        // A track may just touch its goal at the point where it turns away, so a step ends there.
        const Mask turning = near && to_goal == infinity && ahead.rate > 0;
        if (any(turning)) {
          const Real apex = over(ahead.rate, -ahead.acceleration);
          longest = turning && apex > 2 * short_step_ ? least(apex, longest) : longest;
        }
      }
      to_goal = next_stop(to_goal, horizon, active_);

      // A step that was aimed at a surface ends a little before or beyond it.
      const Real room = least(to_goal, wall.path);
      const Mask finishing = active_ && magnitude(room) <= short_step_;
      if (any(finishing))
        finish_at_surface(finishing, finishing ? room : Real(), to_goal <= wall.path, wall);
      const Mask moving = active_ && inside_;
      if (!any(moving)) continue;
      Real h = most(least(room, longest), -size_.next());
      if (stepping_.field.grid().has_gap)
        h = boundary_.short_of_gaps(track_.position, track_.direction, track_.curvature, h);
      const Mask free = moving && room > h;
      if (stepping_.field.grid().kind != field::Grid::Kind::uniform && any(free))
        h = free ? boundary_.whole_cells(track_.position, track_.direction, track_.curvature, h)
                 : h;
      step(moving, moving ? h : Real(), ahead);
    }
    stop(active_, TrackStatus::too_many_steps);
  }

 private:
  using Sample = FieldSample<Real, typename Derivatives::Number>;
  using Vec = Vector3<Real>;

  static constexpr double rounding = 1e-9;
  /// A track that moves away from its goal for this many cm has missed, however little it turns.
  static constexpr double longest_detour = 1e5;

  KNODE_INLINE void stop(const Mask lanes, TrackStatus status) {
    track_.status = lanes ? splat<Real>(code(status)) : track_.status;
    active_ = active_ && !lanes;
  }

  KNODE_INLINE Real next_stop(Real to_goal, [[maybe_unused]] Real horizon,
                              [[maybe_unused]] const Mask& lanes) {
    if constexpr (Goal::has_stops) to_goal = goal_.next_stop(track_, to_goal, horizon, lanes);
    return to_goal;
  }

  // Returns the square of the angle by which the direction turns about the field in one cm.
  KNODE_INLINE Real gyration(const Sample& field) const {
    return dot(field.b, field.b) * (track_.bending * track_.bending);
  }

  KNODE_INLINE Sample sample(const Vec& position) const {
    return stepping_.field.template sample<Derivatives::wanted, typename Derivatives::Number>(
        position);
  }

  KNODE_INLINE Vec curvature(const Vec& direction, const Sample& field) const {
    return cross(direction, field.b) * track_.bending;
  }

  // Moves the tracks that are outside the map along straight lines, to the goal or into the map.
  // Returns the lanes that enter the map.
  KNODE_INLINE Mask go_straight() {
    const Mask flying = active_ && !inside_;
    const Expansion<Real> ahead = goal_.expand(track_);
    const Real to_goal =
        next_stop(ahead.value == 0 ? Real() : ahead.path_to(0), splat<Real>(1e100), flying);
    const WallAhead<Real> wall =
        boundary_.entry(track_.position, track_.direction, to_goal, flying);
    const Mask entering = flying && wall.path < infinity;
    const Mask lost = flying && !entering && !(to_goal < infinity);
    const Real path = flying && !lost ? least(wall.path, to_goal) : Real();
    track_.position += track_.direction * path;
    track_.path += path;
    if constexpr (Derivatives::wanted) {
      tangents_.go_straight(path);
      if (any(entering))
        tangents_.move_to_surface(entering, boundary_.normal(wall, track_.position),
                                  track_.direction, {});
    }
    stop(lost, TrackStatus::missed);
    stop(flying && !lost && !entering, TrackStatus::ok);
    inside_ = inside_ || entering;
    return entering;
  }

  KNODE_INLINE void enter(const Mask& lanes) {
    field_ = sample(track_.position);
    track_.curvature = choose<Real>(lanes, curvature(track_.direction, field_), track_.curvature);
    jerk_ = choose<Real>(lanes, {}, jerk_);
    size_.start(lanes, size(track_.curvature), gyration(field_), goal_.expand(track_));
    short_step_ = lanes ? splat<Real>(rounding) : short_step_;
  }

  // Moves the tracks over the short path that is left to the goal or to a wall, without reading the
  // field again.
  KNODE_INLINE void finish_at_surface(const Mask& lanes, Real path, const Mask& at_goal,
                                      const WallAhead<Real>& wall) {
    if constexpr (Derivatives::wanted)
      tangents_.short_step(path, track_.bending, track_.direction, field_);
    track_.position += (track_.direction + track_.curvature * (0.5 * path)) * path;
    track_.direction += (track_.curvature + jerk_ * (0.5 * path)) * path;
    track_.curvature += jerk_ * path;
    track_.path += path;
    stop(lanes && at_goal, TrackStatus::ok);
    const Mask leaving = lanes && !at_goal;
    if (!any(leaving)) return;
    const Vec normal = boundary_.normal(wall, track_.position);
    if constexpr (Derivatives::wanted)
      tangents_.move_to_surface(leaving, normal, track_.direction, track_.curvature);
    // A track that leaves along the face must not count as in the map any more.
    const Real outwards = dot(normal, track_.direction + track_.curvature) > 0
                              ? splat<Real>(1e-11)
                              : splat<Real>(-1e-11);
    track_.position += normal * (leaving ? outwards : Real());
    track_.curvature = choose<Real>(leaving, {}, track_.curvature);
    inside_ = inside_ && !leaving;
  }

  // The end point does not depend on the last stage, so the field is read exactly there, and serves
  // the next step too. The midpoint then needs its third-order term, which the previous step
  // provides.
  KNODE_INLINE void step(const Mask& lanes, Real h, const Expansion<Real>& ahead) {
    const Vec r = track_.position, u = track_.direction, k1 = track_.curvature;
    const Real half = 0.5 * h, sixth = h * (1.0 / 6);
    const Sample middle = sample(r + (u + (k1 + jerk_ * sixth) * (0.5 * half)) * half);
    Stages<Real> directions{u, u + k1 * half};
    const Vec k2 = curvature(directions.second, middle);
    directions.third = u + k2 * half;
    const Vec k3 = curvature(directions.third, middle);
    directions.last = u + k3 * h;
    const Vec position = r + (u + (k1 + k2 + k3) * sixth) * h;
    const Sample end = sample(position);
    const Vec k4 = curvature(directions.last, end);

    const Mask good =
        size_.accept(lanes,
                     {magnitude(h), most(size(k1), size(k4)), size(k4 - k1),
                      magnitude(track_.bending) * size(field_.b - middle.b - middle.b + end.b),
                      gyration(middle), track_.path},
                     ahead);
    const Vec mean = (k2 + k3) * splat<Real>(0.5);
    jerk_ = choose<Real>(lanes, choose<Real>(good, k4 - mean, mean - k1) * over(splat<Real>(2), h),
                         jerk_);
    if (!any(good)) return;

    const Real path = good ? h : Real();
    if constexpr (Derivatives::wanted) {
      tangents_.step(path, track_.bending, directions, field_, middle, end);
      using Number = typename Derivatives::Number;
      const auto taken = convert<MaskOf<Number>>(good);
      each<3>(
          [&](int a) { field_.along[a] = choose<Number>(taken, end.along[a], field_.along[a]); });
    }
    Vec direction = u + (k1 + k2 + k2 + k3 + k3 + k4) * sixth;
    direction = direction * (1.5 - 0.5 * dot(direction, direction));
    track_.position = choose<Real>(good, position, r);
    track_.direction = choose<Real>(good, direction, u);
    track_.curvature = choose<Real>(good, curvature(direction, end), k1);
    track_.path += path;
    field_.b = choose<Real>(good, end.b, field_.b);
    short_step_ = good ? magnitude(h) * (1.0 / 64) + rounding : short_step_;

    const Real detour = magnitude(path) * (size(k1) * stepping_.per_turn + 1 / longest_detour);
    track_.detour += ahead.rate > 0 ? Real() : detour;
    stop(good && track_.detour > 1, TrackStatus::missed);
  }

  const Stepping& stepping_;
  Boundary boundary_;
  Track<Real>& track_;
  Goal& goal_;
  Derivatives& tangents_;

  StepSize<Real> size_;
  Mask active_, inside_;
  Sample field_;       ///< the field at the track's position
  Vec jerk_;           ///< the derivative of the track's curvature
  Real short_step_{};  ///< the longest path that needs no new reading of the field
};

/// Moves the active lanes to a goal, whose `aim` must have been called. The tracks go backwards
/// where `sense` is -1.
template <class Real, class Goal, class Derivatives>
KNODE_INLINE void follow(const Stepping& stepping, Track<Real>& track, Goal& goal,
                         Derivatives& tangents, const MaskOf<Real>& active, Real sense) {
  track.curvature = choose<Real>(active, {}, track.curvature);
  const auto reverse = [&] {
    track.direction = track.direction * sense;
    track.bending *= sense;
    track.path *= sense;
    if constexpr (Derivatives::wanted) tangents.reverse(sense);
  };
  reverse();
  Stepper<Real, Goal, Derivatives>(stepping, track, goal, tangents, active).run();
  reverse();
}

}  // namespace knode::detail::tracking
