#pragma once

// The first reference trajectory of the fit. Its segments need not join up, since the fit joins
// them.

#include <knode/tracking/detail/stepper.hpp>
#include <knode/tracking/detail/trajectory.hpp>

namespace knode::detail::tracking {

/// A helix, whose direction turns about a fixed vector.
template <class Real>
struct Arc {
  using Vec = Vector3<Real>;

  Vec start, direction, rotation;

  KNODE_INLINE Vec tangent(const Vec& point) const {
    return direction + cross(rotation, point - start);
  }

  /// Returns the circle through three points, or a line if the middle point is near one of the
  /// ends.
  KNODE_INLINE static Arc circle(const Vec& start, const Vec& to_middle, const Vec& to_end) {
    const Real span2 = dot(to_end, to_end), first2 = dot(to_middle, to_middle);
    const Vec second = to_end - to_middle;
    // Inversion about the start makes the circle a line along its tangent there.
    const Vec image = to_end * over(splat<Real>(1), span2);
    const auto bends = least(first2, dot(second, second)) > 0.05 * 0.05 * span2;
    const Vec direction =
        unit(choose<Real>(bends, to_middle * over(splat<Real>(1), first2) - image, image));
    return {start, direction, cross(direction, image + image)};
  }

  /// Returns the helix through three points whose axis is this unit vector.
  KNODE_INLINE static Arc helix(const Vec& start, const Vec& to_middle, const Vec& to_end,
                                const Vec& axis) {
    const Real rise = dot(to_end, axis);
    const Vec first = to_middle - axis * dot(to_middle, axis), chord = to_end - axis * rise;
    const Arc flat = circle(start, first, chord);
    const auto arc_over = [&](const Vec& part) {
      // The series of arcsin(x) / x, with a last term that makes it right for half a turn.
      const Real x2 = 0.25 * dot(part, part) * dot(flat.rotation, flat.rotation), x4 = x2 * x2;
      return length(part) * (1 + x2 * (1.0 / 6) + x4 * (0.075 + 0.33 * x4 * x4));
    };
    const Real around = arc_over(first) + arc_over(chord - first);
    const Real inverse = over(splat<Real>(1), root(around * around + rise * rise));
    return {start, (flat.direction * around + axis * rise) * inverse,
            flat.rotation * (around * inverse)};
  }

  /// Returns the point at which the arc meets a surface, given a point of the arc near that
  /// surface. It uses the fact that a chord is parallel to the tangent at its middle.
  KNODE_INLINE Vector meet(const Quadric<double>& surface, const Vector& from) const {
    Vector chord;
    KNODE_NO_UNROLL
    for (int round = 0; round < 4; ++round) {
      const Vector along = tangent(from + chord * 0.5);
      const auto [value, rate, acceleration] = surface.expand(from, along, {});
      const double speed = root(most(rate * rate - 2 * acceleration * value, 0.0));
      chord = along * over(-2 * value, rate < 0 ? rate - speed : rate + speed);
    }
    return from + chord;
  }
};

template <class Real>
class Seed {
 public:
  using Vec = Vector3<Real>;

  KNODE_INLINE Seed(const FieldLookup& field, const TrajectorySummary<Real>& summary)
      : summary_(summary),
        to_end_(summary.last - summary.first),
        has_arc_(summary.space_points >= 2 && dot(to_end_, to_end_) > 1e-12),
        arc_(Arc<Real>::circle(summary.first, summary.middle - summary.first, to_end_)) {
    constexpr double least_turn = 0.05;
    const auto turns = has_arc_ && dot(arc_.rotation, arc_.rotation) * dot(to_end_, to_end_) >
                                       least_turn * least_turn;
    if (any(turns)) try_helix(field, turns);
  }

  /// Writes the reference into the trajectory. With fewer than two space points, each segment
  /// follows its layer's normal. A straight track is linear in its slopes, so the first pass of the
  /// fit then finds the best straight track.
  KNODE_INLINE void write(const Trajectory<Real>& trajectory, int points) const {
    const auto incomplete = has_arc_ && summary_.space_points < summary_.size;
    for (int l = 0; any(incomplete) && l < lanes_of<Real>; ++l) {
      if (lane(incomplete, l)) locate(trajectory.of_lane(l), l);
    }
    KNODE_NO_UNROLL
    for (int k = trajectory.team.member(); k < points; k += trajectory.team.size()) {
      const TrajectoryPoint<Real> point = trajectory[k];
      Vec direction = arc_.tangent(point.position());
      if (any(!has_arc_)) {
        const Vec normal = trajectory.layer(point).axes(point.position()).normal();
        direction = choose<Real>(has_arc_, direction,
                                 normal * minus_one_where<Real>(dot(to_end_, normal) < 0));
      }
      point.set_direction(unit(direction));
      point.q_over_p() = q_over_p_;
    }
  }

 private:
  // If the field is nearly the same at three hits, then the track is a helix, which gives its
  // momentum.
  KNODE_INLINE void try_helix(const FieldLookup& field, const MaskOf<Real>& lanes) {
    Vec sum;
    Real squares{};
    KNODE_NO_UNROLL
    for (int k = 0; k < 3; ++k) {
      const Vec point = k == 0 ? summary_.first : k == 1 ? summary_.middle : summary_.last;
      const Vec b = choose<Real>(Boundary(field.grid()).contains(point),
                                 field.sample<false, SingleOf<Real>>(point).b, {});
      sum += b;
      squares += dot(b, b);
    }
    const Vec mean = sum * splat<Real>(1.0 / 3);
    const Real strength2 = dot(mean, mean);
    const auto uniform = lanes && squares < 3.3 * strength2;
    if (!any(uniform)) return;
    const Arc<Real> helix =
        Arc<Real>::helix(summary_.first, summary_.middle - summary_.first, to_end_, unit(mean));
    const Real q_over_p = over(-dot(helix.rotation, mean), curvature_constant * strength2);
    constexpr double least_momentum = 1e-3;
    const auto good = uniform && magnitude(q_over_p) < 1 / least_momentum;
    arc_.direction = choose<Real>(good, helix.direction, arc_.direction);
    arc_.rotation = choose<Real>(good, helix.rotation, arc_.rotation);
    q_over_p_ = good ? q_over_p : Real();
  }

  // Puts each point that lacks a complete hit where the arc meets that point's layer.
  KNODE_INLINE void locate(const Trajectory<double>& trajectory, int l) const {
    const Arc<double> arc{lane3(arc_.start, l), lane3(arc_.direction, l), lane3(arc_.rotation, l)};
    KNODE_NO_UNROLL
    for (int k = trajectory.team.member(); k < lane(summary_.size, l);
         k += trajectory.team.size()) {
      const TrajectoryPoint<double> point = trajectory[k];
      if (point.located() != 0) continue;
      int before = k;
      while (before >= 0 && trajectory[before].located() == 0) --before;
      const LayerRef<double> layer = trajectory.layer(point);
      const Vector met =
          arc.meet(layer.surface(), before < 0 ? arc.start : trajectory[before].position());
      each<2>([&](int i) {
        if (point.whitening(i, i) == 0) point.hit(i) = layer.coordinate(i, met);
      });
      point.set_position(layer.point(point.hit(0), point.hit(1)));
    }
  }

  const TrajectorySummary<Real>& summary_;
  Vec to_end_;
  MaskOf<Real> has_arc_;
  Arc<Real> arc_;
  Real q_over_p_{};
};

}  // namespace knode::detail::tracking
