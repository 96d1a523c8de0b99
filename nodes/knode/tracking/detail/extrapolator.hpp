#pragma once

// Takes tracks and their covariances to a goal, through the material of the layers on their way.

#include <knode/tracking/detail/layer.hpp>
#include <knode/tracking/detail/track_arrays.hpp>

namespace knode::detail::tracking {

/// A track is on a surface if it is nearer than this, in cm.
inline constexpr double on_surface = 1e-4;

/// A goal that also stops a track at each layer on the way.
template <class Real, class Goal>
class Route {
 public:
  static constexpr bool has_stops = true;

  KNODE_INLINE Route(const Goal& goal, const DetectorRef<Real>& detector, const Track<Real>& start,
                     Real sense)
      : goal_(goal),
        detector_(detector),
        start_(start.position),
        onward_(start.direction * sense) {}

  KNODE_INLINE Expansion<Real> expand(const Track<Real>& track) const {
    return goal_.expand(track);
  }

  /// Returns the layer at which a track has stopped, or -1 if the track is at the goal.
  KNODE_INLINE Real stop() const { return stop_; }

  KNODE_INLINE Real next_stop(const Track<Real>& track, Real path, Real horizon,
                              const MaskOf<Real>& lanes) {
    stop_ = lanes ? splat<Real>(-1) : stop_;
    KNODE_NO_UNROLL
    for (int k = 0; k < detector_.layers; ++k) {
      const LayerRef<Real> layer = detector_[splat<Real>(k)];
      if (!any(layer.thickness() > 0)) continue;
      const Quadric<Real> surface = layer.surface();
      const Expansion<Real> first = surface.expand(start_, onward_, {}),
                            now = surface.expand(track.position, track.direction, track.curvature);
      // A track that started on the layer has left it behind.
      const Real sign = minus_one_where<Real>(
          (magnitude(first.value) < on_surface ? first.rate : first.value) > 0);
      const Expansion<Real> ahead{now.value * sign, now.rate * sign, now.acceleration * sign};
      const auto near = lanes && layer.thickness() > 0 && ahead.value + ahead.reach(horizon) > 0;
      if (!any(near)) continue;
      const Real own = ahead.path_to(0);
      const auto nearer = near && own < path;
      path = nearer ? own : path;
      stop_ = nearer ? splat<Real>(k) : stop_;
    }
    return path;
  }

 private:
  const Goal& goal_;
  const DetectorRef<Real>& detector_;
  Vector3<Real> start_, onward_;
  Real stop_ = splat<Real>(-1);
};

/// A Pack of tracks with their covariances. A track on a layer is always in front of that layer's
/// material. So a track that starts on a layer crosses it only if it goes forwards, and a track
/// that ends on a layer crosses it only if it goes backwards.
template <class Real>
struct Extrapolator {
  using Mask = MaskOf<Real>;

  Track<Real> track{.status = splat<Real>(code(TrackStatus::invalid))};
  Real momentum = splat<Real>(1), charge{}, mass = splat<Real>(pion_mass);
  Axes<Real> axes;  ///< of the covariance
  Symmetric<5, Real> covariance;

  /// Puts a track into lane l, unless the track is invalid. A track without a covariance has errors
  /// of 0.
  KNODE_INLINE void load(int l, const TrackArrays& tracks, const Row& row, double own_mass) {
    const GivenTrack given = tracks[row];
    const bool has_covariance = tracks.has_covariance();
    if (!given.is_valid() || (has_covariance && !tracks.has_valid_covariance(row, given.direction)))
      return;
    const Axes<double> plane = has_covariance ? tracks.axes(row) : axes_across(given.direction);
    const Symmetric<5> errors = has_covariance ? tracks.covariance(row) : Symmetric<5>();
    set_lane3(track.position, l, given.position);
    set_lane3(track.direction, l, given.direction);
    set_lane(track.status, l, code(TrackStatus::ok));
    set_lane(momentum, l, given.momentum);
    set_lane(charge, l, given.charge);
    set_lane(mass, l, own_mass);
    set_lane3(axes.u, l, plane.u);
    set_lane3(axes.v, l, plane.v);
    each_lower<5>([&](int i, int j) { set_lane(covariance(i, j), l, errors(i, j)); });
  }

  /// Takes the tracks to the goal. axes_at_goal() must return the axes for the covariance of a
  /// track that has arrived. With `stays`, the tracks are at the goal already, and count as
  /// straight.
  template <class Goal, class AxesAtGoal>
  KNODE_INLINE void run(const Stepping& stepping, Goal& goal, const DetectorRef<Real>& detector,
                        AxesAtGoal axes_at_goal, bool stays = false) {
    const Real sense = goal.aim(track);
    const auto is_at_goal = [&] { return magnitude(goal.expand(track).value) < on_surface; };
    Mask going = track.status == 0, crossing = going && sense > 0 && !is_at_goal();
    KNODE_NO_UNROLL
    for (int legs = 0;; ++legs) {
      if (detector.layers > 0 && any(crossing)) cross_layers(detector, crossing, sense);
      if (legs > stepping.max_steps) fail(going, TrackStatus::too_many_steps);
      going = going && track.status == 0;
      if (!any(going)) return;

      track.bending = over(curvature_constant * charge, momentum);
      auto tangents = Tangents<Real>::on_plane(
          axes, track.direction, charge != 0 ? splat<Real>(curvature_constant) : Real());
      Route<Real, Goal> route(goal, detector, track, sense);
      if (!stays) follow(stepping, track, route, tangents, going, sense);
      going = going && track.status == 0;
      const Mask arrived = going && (route.stop() < 0 || is_at_goal()), stopped = going && !arrived;
      refine_arrival(track, goal.expand(track), arrived);
      Axes<Real> end = axes_at_goal();
      if (any(stopped)) {
        const Quadric<Real> surface = detector[most(route.stop(), Real())].surface();
        refine_arrival(track, surface.expand(track.position, track.direction, track.curvature),
                       stopped);
        end = choose_axes(stopped, axes_across(unit(track.direction)), end);
      }
      transport(tangents.jacobian(end, track.direction, track.curvature), going);
      axes = choose_axes(going, end, axes);
      crossing = stopped || (arrived && track.path < -on_surface);
      going = stopped;
    }
  }

 private:
  KNODE_INLINE void fail(const Mask& lanes, TrackStatus status) {
    track.status = lanes && track.status == 0 ? splat<Real>(code(status)) : track.status;
  }

  KNODE_INLINE void transport(const Matrix<4, 5, Real>& jacobian, const Mask& lanes) {
    const Symmetric<5, Real> moved = transported(
        [&](int i, int k) { return i < 4 ? jacobian(i, k) : splat<Real>(1); }, covariance);
    each_lower<5>([&](int i, int j) { covariance(i, j) = lanes ? moved(i, j) : covariance(i, j); });
  }

  KNODE_INLINE void cross_layers(const DetectorRef<Real>& detector, const Mask& lanes, Real sense) {
    KNODE_NO_UNROLL
    for (int k = 0; k < detector.layers; ++k) {
      const LayerRef<Real> layer = detector[splat<Real>(k)];
      const Expansion<Real> here = layer.surface().expand(track.position, track.direction, {});
      Mask on = lanes && magnitude(here.value) < on_surface;
      if (!any(on)) continue;
      on = on && layer.beyond_edges(track.position) == 0;
      // Going backwards, the loss depends on the momentum that is to be found.
      const int rounds = any(on && sense < 0) ? 4 : 1;
      MaterialEffect<Real> effect;
      KNODE_NO_UNROLL
      for (int round = 0; round < rounds; ++round) {
        effect = layer.material_effect(sense < 0 ? momentum * effect.momentum_ratio : momentum,
                                       mass, charge, here.rate);
      }
      fail(on && effect.stops, TrackStatus::missed);
      apply(effect, on && !effect.stops, sense);
    }
  }

  KNODE_INLINE void apply(const MaterialEffect<Real>& effect, const Mask& lanes, Real sense) {
    const auto power = [&](Real x) {
      return !lanes ? splat<Real>(1) : sense > 0 ? x : over(splat<Real>(1), x);
    };
    momentum = lanes ? over(momentum, power(effect.momentum_ratio)) : momentum;
    const Real slope = power(effect.slope);
    each<5>([&](int i) { covariance(4, i) *= i == 4 ? slope * slope : slope; });
    const Axes<Real> gradients = axes.slope_gradients(track.direction);
    each_lower<2>([&](int i, int j) {
      const Real kink = dot(i == 0 ? gradients.u : gradients.v, j == 0 ? gradients.u : gradients.v);
      covariance(2 + i, 2 + j) += lanes ? effect.variance * kink : Real();
    });
  }
};

}  // namespace knode::detail::tracking
