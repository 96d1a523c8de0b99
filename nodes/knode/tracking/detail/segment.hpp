#pragma once

// The linearised propagation from one point of a trajectory to the next. Segments do not depend on
// each other.

#include <knode/tracking/detail/stepper.hpp>
#include <knode/tracking/detail/trajectory.hpp>

namespace knode::detail::tracking {

struct KalmanSettings {
  Stepping stepping;
  double mass, assumed_momentum;
  double outlier_cut;  ///< 0 for none
  int max_iterations;
  bool keeps_noise;  ///< true if the covariances on all layers are needed
};

/// A correction x at the segment's start and a kink k give this correction at its end:
/// transport * (x + k) + defect.
template <class Real>
struct Segment {
  using Single = SingleOf<Real>;

  Matrix<4, 5, Single> jacobian;
  Single slope{};  ///< d(q/p at the end) / d(q/p at the start)
  Single defect[5] = {};
  Single variance{};  ///< of each angle of the kink
  Single sense{};     ///< 1, or -1 if the track goes backwards
  /// 1 if the track arrives against the next point's direction, which the defect does not show.
  Single opposed{};
  Single status{};

  KNODE_INLINE Real transport(int i, int k) const {
    return convert<Real>(i < 4 ? jacobian(i, k) : slope);
  }
};

/// A cheaper `follow` for a straight track within a map, which is accurate to a few digits. It
/// integrates the field by Gauss's rule of two points, and needs no gradient. Returns the lanes
/// that it has moved.
template <class Real, class Derivatives>
KNODE_INLINE MaskOf<Real> follow_line(const Stepping& stepping, Track<Real>& track,
                                      const Vector3<Real>& goal, Derivatives& tangents,
                                      MaskOf<Real> lanes) {
  constexpr double most_panels = 16, node = 0.21132486540518713;
  const Boundary boundary(stepping.field.grid());
  if (!any(lanes) || stepping.field.grid().has_gap) return MaskOf<Real>();
  const Real whole = dot(goal - track.position, track.direction);
  const Real panels = rounded_down(magnitude(whole) * (0.5 / stepping.longest_step)) + 1;
  lanes = lanes && panels <= most_panels && boundary.contains(track.position) &&
          boundary.contains(track.position + track.direction * whole);
  const Real path = lanes ? whole : Real(), width = over(path, panels);
  tangents.go_straight(path);
  KNODE_NO_UNROLL
  for (int panel = 0; any(lanes && panels > panel); ++panel) {
    each<2>([&](int i) {
      const Real at = width * (panel + (i == 0 ? node : 1 - node));
      const Vector3<Real> b =
          stepping.field.sample<false, SingleOf<Real>>(track.position + track.direction * at).b;
      tangents.kick(track.direction, b * (panels > panel ? 0.5 * width : Real()), path - at);
    });
  }
  track.advance(path);
  return lanes;
}

/// Returns the segment from point k to the next point, for the `lanes` that have such a point. The
/// segment is 0 in the other lanes.
///
/// The track is followed to its closest approach to the next point, and goes on to the layer along
/// a straight line. So a reference cannot miss a layer, even if it only grazes that layer.
template <class Real>
KNODE_INLINE Segment<Real> segment_of(const KalmanSettings& settings,
                                      const Trajectory<Real>& trajectory, int k,
                                      const MaskOf<Real>& lanes, Real finest, bool rough) {
  using Single = SingleOf<Real>;
  using Vec = Vector3<Real>;
  const TrajectoryPoint<Real> point = trajectory[k], next = trajectory[k + 1];
  const LayerRef<Real> layer = trajectory.layer(point);
  Track<Real> track{point.position(), point.direction()};
  const Real q_over_p = point.q_over_p(), one = splat<Real>(1);
  const Axes<Real> axes = layer.axes(track.position);
  const MaterialEffect<Real> effect = layer.material_effect(
      q_over_p == 0 ? splat<Real>(settings.assumed_momentum) : over(one, magnitude(q_over_p)),
      splat<Real>(settings.mass), one, dot(track.direction, axes.normal()));
  track.bending = curvature_constant * q_over_p * effect.momentum_ratio;

  PointGoal<Real> goal{next.position()};
  const Real distance = length(goal.point - track.position);
  const auto cosine_at_end = [&](const Axes<Real>& end) {
    constexpr double least_cosine = 1e-4;
    const Real cosine = dot(next.direction(), end.normal());
    return magnitude(cosine) > least_cosine ? cosine : splat<Real>(least_cosine);
  };
  const Real steepness = magnitude(cosine_at_end(trajectory.layer(next).axes(goal.point)));
  const auto is_finite =
      distance + steepness + size(track.direction) + magnitude(track.bending) < 1e30;
  // A twentieth of a hit's error, or of the layer's scattering, adds nothing to the track's errors.
  const Real tolerance =
      most(least(splat<Real>(settings.stepping.tolerance), most(0.05 * finest, splat<Real>(1e-8))) *
               most(steepness, splat<Real>(0.01)),
           0.05 * root(effect.variance) * distance);
  track.tolerance = rough ? most(tolerance, 1e-3 * distance) : tolerance;
  point.path() = convert<Single>(distance);
  point.tolerance() = convert<Single>(tolerance);

  Tangents<Real, Single> tangents(axes, axes_across(track.direction),
                                  curvature_constant * effect.slope);
  const auto is_straight = all_if<Real>(rough) && lanes && is_finite && q_over_p == 0;
  const auto curved = lanes && is_finite &&
                      !follow_line(settings.stepping, track, goal.point, tangents, is_straight);
  // After more than half a turn, the next point lies behind the track, but faces the other way.
  const Real sense = dot(track.direction, next.direction()) < 0 ? one : goal.aim(track);
  if (any(curved)) follow(settings.stepping, track, goal, tangents, curved, sense);

  // The axes are built again, since keeping them through the stepper would take twelve registers.
  const Axes<Real> shifts = trajectory.layer(next).axes(goal.point),
                   turns = axes_across(next.direction());
  const Vec normal = shifts.normal(), miss = track.position - goal.point;
  const Real cosine = cosine_at_end(shifts), rest = over(-dot(normal, miss), cosine);
  const Vec onward = next.direction() + normal * (cosine - dot(normal, next.direction()));
  tangents.move_to_surface(lanes, normal, onward, track.curvature);
  const Vec offset = miss + onward * rest, direction = track.direction + track.curvature * rest;

  const auto taken = convert<MaskOf<Single>>(lanes);
  const auto kept = [&](Real x) { return taken ? convert<Single>(x) : Single(); };
  Segment<Real> segment{
      tangents.projected(shifts, turns),
      kept(effect.slope),
      {kept(dot(offset, shifts.u)), kept(dot(offset, shifts.v)), kept(dot(direction, turns.u)),
       kept(dot(direction, turns.v)), kept(q_over_p * effect.momentum_ratio - next.q_over_p())},
      kept(effect.variance),
      kept(minus_one_where<Real>(track.path < 0)),
      kept(dot(direction, next.direction()) < 0 ? one : Real()),
      kept(is_finite ? track.status : splat<Real>(code(TrackStatus::not_converged)))};
  each<4, 5>(
      [&](int i, int j) { segment.jacobian(i, j) = taken ? segment.jacobian(i, j) : Single(); });
  return segment;
}

}  // namespace knode::detail::tracking
