#pragma once

// The way from one point of a trail to the next, linearised. Segments do not depend on each other.

#include <knode/tracking/detail/stepper.hpp>
#include <knode/tracking/detail/trail.hpp>

namespace knode::detail::tracking {

struct KalmanSettings {
  Stepping stepping;
  double mass, assumed_momentum;
  double outlier_cut;  ///< 0 for none
  int max_iterations;
  bool keeps_noise;  ///< for the covariances on all layers
};

/// A correction x at its start, and a kink k, give transport * (x + k) + defect at its end.
template <class Real>
struct Segment {
  using Single = SingleOf<Real>;

  Matrix<4, 5, Single> jacobian;
  Single slope{};  ///< of q/p at its end, for q/p at its start
  Single defect[5] = {};
  Single variance{};  ///< of each angle of the kink
  Single sense{};     ///< 1, or -1 if the track goes backwards
  /// 1 if it arrives against the next point's direction, which its defect does not show.
  Single opposed{};
  Single status{};

  KNODE_INLINE Real transport(int i, int k) const {
    return convert<Real>(i < 4 ? jacobian(i, k) : slope);
  }
};

/// Does what `follow` does, for a straight track within a map and to a few digits. It returns the
/// lanes that it has taken. Gauss's rule of two points integrates the field, which needs no
/// gradient.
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
  tangents.fly(path);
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

/// For point k of the lanes that have another point after it. It is 0 in the other lanes.
///
/// The track is followed to its closest approach to the next point, and goes on to the layer along
/// a line. So a reference cannot miss a layer, however nearly it grazes it.
template <class Real>
KNODE_INLINE Segment<Real> segment_of(const KalmanSettings& settings, const Trail<Real>& trail,
                                      int k, const MaskOf<Real>& lanes, Real finest, bool rough) {
  using Single = SingleOf<Real>;
  using Vec = Vector3<Real>;
  const TrailPoint<Real> point = trail[k], next = trail[k + 1];
  const LayerRef<Real> layer = trail.layer(point);
  Track<Real> track{point.position(), point.direction()};
  const Real q_over_p = point.q_over_p(), one = splat<Real>(1);
  const Axes<Real> axes = layer.axes(track.position);
  const Passage<Real> passage = layer.passage(
      q_over_p == 0 ? splat<Real>(settings.assumed_momentum) : over(one, magnitude(q_over_p)),
      splat<Real>(settings.mass), one, dot(track.direction, axes.normal()));
  track.bending = curvature_constant * q_over_p * passage.slowing;

  PointGoal<Real> goal{next.position()};
  const Real distance = length(goal.point - track.position);
  const auto cosine_at_end = [&](const Axes<Real>& end) {
    constexpr double least_cosine = 1e-4;
    const Real cosine = dot(next.direction(), end.normal());
    return magnitude(cosine) > least_cosine ? cosine : splat<Real>(least_cosine);
  };
  const Real steepness = magnitude(cosine_at_end(trail.layer(next).axes(goal.point)));
  const auto sound = distance + steepness + size(track.direction) + magnitude(track.bending) < 1e30;
  // A twentieth of a hit's error, or of the layer's scattering, adds nothing to the track's errors.
  const Real tolerance =
      most(least(splat<Real>(settings.stepping.tolerance), most(0.05 * finest, splat<Real>(1e-8))) *
               most(steepness, splat<Real>(0.01)),
           0.05 * root(passage.variance) * distance);
  track.tolerance = rough ? most(tolerance, 1e-3 * distance) : tolerance;
  point.path() = convert<Single>(distance);
  point.tolerance() = convert<Single>(tolerance);

  Tangents<Real, Single> tangents(axes, axes_across(track.direction),
                                  curvature_constant * passage.slope);
  const auto is_straight = all_if<Real>(rough) && lanes && sound && q_over_p == 0;
  const auto curved =
      lanes && sound && !follow_line(settings.stepping, track, goal.point, tangents, is_straight);
  // After more than half a turn, the next point lies behind the track, but faces the other way.
  const Real sense = dot(track.direction, next.direction()) < 0 ? one : goal.aim(track);
  if (any(curved)) follow(settings.stepping, track, goal, tangents, curved, sense);

  // The axes are built again, since keeping them through the stepper would take twelve registers.
  const Axes<Real> shifts = trail.layer(next).axes(goal.point),
                   turns = axes_across(next.direction());
  const Vec normal = shifts.normal(), miss = track.position - goal.point;
  const Real cosine = cosine_at_end(shifts), rest = over(-dot(normal, miss), cosine);
  const Vec onward = next.direction() + normal * (cosine - dot(normal, next.direction()));
  tangents.land(lanes, normal, onward, track.curvature);
  const Vec offset = miss + onward * rest, direction = track.direction + track.curvature * rest;

  const auto taken = convert<MaskOf<Single>>(lanes);
  const auto kept = [&](Real x) { return taken ? convert<Single>(x) : Single(); };
  Segment<Real> segment{
      tangents.projected(shifts, turns),
      kept(passage.slope),
      {kept(dot(offset, shifts.u)), kept(dot(offset, shifts.v)), kept(dot(direction, turns.u)),
       kept(dot(direction, turns.v)), kept(q_over_p * passage.slowing - next.q_over_p())},
      kept(passage.variance),
      kept(minus_one_where<Real>(track.path < 0)),
      kept(dot(direction, next.direction()) < 0 ? one : Real()),
      kept(sound ? track.status : splat<Real>(code(TrackStatus::not_converged)))};
  each<4, 5>(
      [&](int i, int j) { segment.jacobian(i, j) = taken ? segment.jacobian(i, j) : Single(); });
  return segment;
}

}  // namespace knode::detail::tracking
