#pragma once

// A first reference for the fit. It need not be a track: the fit joins its pieces up.

#include <knode/tracking/detail/trail.hpp>

namespace knode::detail {

/// Through the first, the middle and the last hit that have both coordinates.
class Parabola {
 public:
  KNODE_INLINE Parabola(const Trail& trail, int points) {
    Vector middle, end;
    for (int k = 0, seen = 0; k < trail.size; ++k) {
      if (!trail[k].is_space_point()) continue;
      if (seen == 0) start_ = trail.hit(k);
      if (seen == points / 2) middle = trail.hit(k);
      if (++seen == points) end = trail.hit(k);
    }
    span_ = length(end - start_);
    if (!exists()) return;
    chord_ = (end - start_) * over(1, span_);
    const double t = parameter(middle);
    if (t > 0.05 * span_ && t < 0.95 * span_)
      bend_ = (middle - start_ - chord_ * t) * over(1, t * (t - span_));
  }

  KNODE_INLINE bool exists() const { return span_ > 1e-6; }
  KNODE_INLINE double parameter(const Vector& point) const { return dot(point - start_, chord_); }
  KNODE_INLINE Vector at(double t) const { return start_ + (chord_ + bend_ * (t - span_)) * t; }
  KNODE_INLINE Vector tangent(double t) const { return chord_ + bend_ * (2 * t - span_); }

  /// By Newton's method from t.
  KNODE_INLINE double meet(const LinearGoal<double>& plane, double t) const {
    KNODE_NO_UNROLL
    for (int round = 0; round < 3; ++round)
      t += over(plane.level - dot(plane.normal, at(t)), dot(plane.normal, tangent(t)));
    return t;
  }

 private:
  Vector start_, chord_, bend_;
  double span_;
};

/// With fewer than two space points, each piece follows its layer's normal. A straight track is
/// linear in its slopes, so the first pass of the fit then finds the best one.
KNODE_INLINE void seed(const Trail& trail, int space_points) {
  const Parabola curve(trail, space_points);
  const Vector onward = trail.hit(trail.size - 1) - trail.hit(0);
  double t = 0;
  for (int k = 0; k < trail.size; ++k) {
    const TrailPoint point = trail[k];
    const LayerRef layer = trail.layer(k);
    const LinearGoal<double> plane = layer.goal();
    State state;
    Vector direction = onward;
    if (curve.exists()) {
      t = point.is_space_point() ? curve.parameter(trail.hit(k)) : curve.meet(plane, t);
      direction = curve.tangent(t);
      state = layer.state(curve.at(t), direction, 0);
    }
    each<5>(
        [&](int i) { point.state(i) = i < 2 && point.weight(i) > 0 ? point.hit(i) : state(i, 0); });
    point.side() = dot(direction, plane.normal) < 0 ? -1 : 1;
  }
}

}  // namespace knode::detail
