#pragma once

// A first reference for the fit. It need not be a track: the fit joins its pieces up.

#include <knode/tracking/detail/trail.hpp>

namespace knode::detail::tracking {

/// The circle through the first, the middle and the last hit that have both coordinates.
class Arc {
 public:
  KNODE_INLINE Arc(const Trail& trail, int points) {
    Vector middle, end;
    for (int k = 0, seen = 0; k < trail.size; ++k) {
      if (!trail[k].is_space_point()) continue;
      if (seen == 0) start_ = trail.hit(k);
      if (seen == points / 2) middle = trail.hit(k);
      if (++seen == points) end = trail.hit(k);
    }
    const Vector chord = end - start_, first = middle - start_, second = end - middle;
    const double span2 = dot(chord, chord), first2 = dot(first, first);
    exists_ = span2 > 1e-12;
    if (!exists_) return;
    // Inversion about the start makes the circle a line along its tangent there.
    const Vector image = chord * over(1, span2);
    const bool bends = least(first2, dot(second, second)) > 0.05 * 0.05 * span2;
    direction_ = unit(bends ? first * over(1, first2) - image : image);
    rotation_ = cross(direction_, image + image);
  }

  KNODE_INLINE bool exists() const { return exists_; }
  KNODE_INLINE Vector start() const { return start_; }
  KNODE_INLINE Vector tangent(const Vector& point) const {
    return direction_ + cross(rotation_, point - start_);
  }

  /// From a point near it. A chord runs along the tangent at its own middle.
  KNODE_INLINE Vector meet(const LinearGoal<double>& plane, const Vector& from) const {
    const double gap = plane.level - dot(plane.normal, from);
    Vector chord;
    KNODE_NO_UNROLL
    for (int round = 0; round < 3; ++round) {
      const Vector along = tangent(from + chord * 0.5);
      chord = along * over(gap, dot(plane.normal, along));
    }
    return from + chord;
  }

 private:
  Vector start_, direction_, rotation_;
  bool exists_;
};

/// With fewer than two space points, each piece follows its layer's normal. A straight track is
/// linear in its slopes, so the first pass of the fit then finds the best one.
KNODE_INLINE void seed(const Trail& trail, int space_points) {
  const Arc arc(trail, space_points);
  const Vector onward = trail.hit(trail.size - 1) - trail.hit(0);
  Vector position = arc.start();
  for (int k = 0; k < trail.size; ++k) {
    const TrailPoint point = trail[k];
    const LayerRef layer = trail.layer(k);
    const LinearGoal<double> plane = layer.goal();
    State state;
    Vector direction = onward;
    if (arc.exists()) {
      position = point.is_space_point() ? trail.hit(k) : arc.meet(plane, position);
      direction = arc.tangent(position);
      // Poor hits, or a track that is no circle, may have it cross the layer the wrong way.
      const auto beside = [&](int other) {
        const bool is_hit = other >= 0 && other < trail.size && trail[other].is_space_point();
        return is_hit ? trail.hit(other) : position;
      };
      const Vector chord = beside(k + 1) - beside(k - 1);
      if (dot(chord, plane.normal) * dot(direction, plane.normal) < 0) direction = chord;
      state = layer.state(position, direction, 0);
    }
    each<5>(
        [&](int i) { point.state(i) = i < 2 && point.weight(i) > 0 ? point.hit(i) : state(i, 0); });
    point.side() = dot(direction, plane.normal) < 0 ? -1 : 1;
  }
}

}  // namespace knode::detail::tracking
