#pragma once

// Where a track meets the surfaces on which a field ends.

#include <knode/field/detail/grid.hpp>
#include <knode/tracking/detail/vector3.hpp>

namespace knode::detail::tracking {

/// A quantity along a track, with its first and second derivative for the path.
template <class Real>
struct Course {
  Real value, rate, acceleration;

  /// The most that it changes within this path.
  KNODE_INLINE Real reach(Real path) const {
    return (magnitude(rate) + 0.5 * magnitude(acceleration) * path) * path;
  }

  KNODE_INLINE Course operator-() const { return {-value, -rate, -acceleration}; }

  /// The path after which it rises through a level: negative if it just has, and infinite if it
  /// never does.
  KNODE_INLINE Real path_to(double level) const {
    const Real gap = level - value, never = splat<Real>(infinity);
    const Real discriminant = rate * rate + 2 * acceleration * gap;
    const Real speed = root(most(discriminant, Real()));
    const auto rising = rate > 0;
    const Real path = over(rising ? 2 * gap : speed - rate, rising ? speed + rate : acceleration);
    return discriminant < 0 ? (gap < 0 ? Real() : never)
                            : (rising || acceleration > 0 ? path : never);
  }

  /// The same for 0, of a quantity that began below 0. If it is above 0 and falling, then the last
  /// step went past its maximum, and the path leads back.
  KNODE_INLINE Real path_to_first_zero() const {
    const auto past = value > 0 && rate <= 0 && acceleration < 0;
    if (!any(past)) return path_to(0);
    return past ? over(root(rate * rate - 2 * acceleration * value) - rate, acceleration)
                : path_to(0);
  }
};

template <class Real>
struct WallAhead {
  Real path = splat<Real>(infinity), axis{};

  KNODE_INLINE void offer(const MaskOf<Real>& counts, Real other, int other_axis) {
    const auto nearer = counts && other < path;
    path = nearer ? other : path;
    axis = nearer ? splat<Real>(other_axis) : axis;
  }
};

class Boundary {
 public:
  KNODE_INLINE explicit Boundary(const field::Grid& grid) : grid_(grid) {}

  /// The faces belong to the map.
  template <class Real>
  KNODE_INLINE MaskOf<Real> contains(const Vector3<Real>& position) const {
    auto inside = Real() == 0;
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const Real value = course(a, position, {}, {}).value;
      inside = inside && value >= grid_.slabs[a].low && value <= grid_.slabs[a].high;
    }
    return inside;
  }

  /// For tracks in the map. A wall beyond the `horizon` may be left out.
  template <class Real>
  KNODE_INLINE WallAhead<Real> exit(const Vector3<Real>& position, const Vector3<Real>& direction,
                                    const Vector3<Real>& curvature, Real horizon,
                                    const MaskOf<Real>& wanted) const {
    WallAhead<Real> wall;
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const field::Slab& slab = grid_.slabs[a];
      const Course<Real> along = course(a, position, direction, curvature);
      const Real reach = along.reach(horizon);
      const auto near_high = wanted && along.value + reach > slab.high,
                 near_low = wanted && along.value - reach < slab.low;
      if (any(near_high)) wall.offer(near_high, along.path_to(slab.high), a);
      if (any(near_low)) wall.offer(near_low, (-along).path_to(-slab.low), a);
    }
    return wall;
  }

  /// For straight tracks outside it.
  template <class Real>
  KNODE_INLINE WallAhead<Real> entry(const Vector3<Real>& position, const Vector3<Real>& direction,
                                     Real horizon, const MaskOf<Real>& wanted) const {
    constexpr double rounding = 1e-7;
    WallAhead<Real> wall;
    KNODE_NO_UNROLL
    for (int side = 0; side < 6; ++side) {
      const int a = side / 2;
      const double level = side % 2 == 0 ? grid_.slabs[a].low : -grid_.slabs[a].high;
      if (level == -infinity) continue;
      const Course<Real> along = course(a, position, direction, {});
      const Real path = (side % 2 == 0 ? along : -along).path_to(level);
      const auto ahead = wanted && path > -rounding && path < horizon;
      if (!any(ahead)) continue;
      wall.offer(ahead && contains(position + direction * (path + rounding)), path, a);
    }
    return wall;
  }

  /// Shortens a step so that it cannot get to the middle of a gap. `exit` is right only to second
  /// order, and a step that passed the whole gap would leave no trace of it.
  template <class Real>
  KNODE_INLINE Real short_of_gaps(const Vector3<Real>& position, const Vector3<Real>& direction,
                                  const Vector3<Real>& curvature, Real path) const {
    KNODE_NO_UNROLL
    for (int a = 0; a < 3; ++a) {
      const field::Slab& slab = grid_.slabs[a];
      if (slab.coordinate == field::Slab::Coordinate::plain || slab.low <= 0) continue;
      const auto across = [&](const Vector3<Real>& v) {
        return slab.coordinate == field::Slab::Coordinate::radial ? root(v.x * v.x + v.y * v.y)
                                                                  : magnitude(v[a]);
      };
      const Real distance = across(position - splat<Real>(load3(grid_.origin)));
      const Course<Real> at_worst{-0.8 * distance, across(direction), across(curvature)};
      path = least(path, at_worst.path_to(0));
    }
    return path;
  }

  /// Shortens a step so that it spans an odd number of cells, along the axis on which it crosses
  /// the most. Simpson's rule is then exact for the ripple that linear interpolation leaves.
  template <class Real>
  KNODE_INLINE Real whole_cells(const Vector3<Real>& position, const Vector3<Real>& direction,
                                const Vector3<Real>& curvature, Real path) const {
    Course<Real> cells{};
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const field::Planes& planes = grid_.planes[a];
      const Real rate = direction[a] * planes.per_cm;
      const auto faster = magnitude(rate) > magnitude(cells.rate);
      cells = {faster ? position[a] * planes.per_cm - planes.first : cells.value,
               faster ? rate : cells.rate,
               faster ? curvature[a] * planes.per_cm : cells.acceleration};
    }
    const Real sense = cells.rate < 0 ? splat<Real>(-1) : splat<Real>(1);
    const Real rate = (cells.rate + cells.acceleration * path) * sense;
    const Real first = rounded_down(cells.value * sense + 0.05);
    const Real reach =
        (cells.value + (cells.rate + 0.5 * cells.acceleration * path) * path) * sense - first;
    const Real odd = 2 * rounded_down(0.5 * reach - 0.5) + 1;
    const Real shorter = path - over(reach - odd, rate);
    return odd > 0 && shorter > 0 && shorter < path ? shorter : path;
  }

  /// Of any length.
  template <class Real>
  KNODE_INLINE Vector3<Real> normal(const WallAhead<Real>& wall,
                                    const Vector3<Real>& position) const {
    const Real one = splat<Real>(1), zero{};
    Vector3<Real> first{one};
    if (grid_.slabs[0].coordinate == field::Slab::Coordinate::radial)
      first = {position.x - grid_.origin[0], position.y - grid_.origin[1]};
    return choose<Real>(wall.axis == 0, first,
                        choose<Real>(wall.axis == 1, {zero, one, zero}, {zero, zero, one}));
  }

 private:
  template <class Real>
  KNODE_INLINE Course<Real> course(int axis, const Vector3<Real>& position,
                                   const Vector3<Real>& direction,
                                   const Vector3<Real>& curvature) const {
    const auto plain = [&](int a) {
      return Course<Real>{position[a] - grid_.origin[a], direction[a], curvature[a]};
    };
    const auto squared = [](const Course<Real>& c) {
      return Course<Real>{c.value * c.value, 2 * c.value * c.rate,
                          2 * (c.rate * c.rate + c.value * c.acceleration)};
    };
    const field::Slab::Coordinate coordinate = grid_.slabs[axis].coordinate;
    if (coordinate == field::Slab::Coordinate::plain) return plain(axis);
    const Course<Real> own = squared(plain(axis)), y = squared(plain(1));
    if (coordinate == field::Slab::Coordinate::squared) return own;
    return {own.value + y.value, own.rate + y.rate, own.acceleration + y.acceleration};
  }

  const field::Grid& grid_;
};

}  // namespace knode::detail::tracking
