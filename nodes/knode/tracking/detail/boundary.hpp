#pragma once

// Finds where a track meets the walls of a map, which are the surfaces on which the field ends.

#include <knode/field/detail/grid.hpp>
#include <knode/tracking/detail/vector3.hpp>

namespace knode::detail::tracking {

/// The Taylor expansion of a quantity along a track: its value, and its first and second
/// derivatives with respect to the path.
template <class Real>
struct Expansion {
  Real value, rate, acceleration;

  /// Returns the most that the quantity changes within this path.
  KNODE_INLINE Real reach(Real path) const {
    return (magnitude(rate) + 0.5 * magnitude(acceleration) * path) * path;
  }

  KNODE_INLINE Expansion operator-() const { return {-value, -rate, -acceleration}; }

  /// Returns the path after which the quantity rises through a level. The path is negative if the
  /// quantity has just done so, and infinite if it never does.
  KNODE_INLINE Real path_to(double level) const {
    const Real gap = level - value, never = splat<Real>(infinity);
    const Real discriminant = rate * rate + 2 * acceleration * gap;
    const Real speed = root(most(discriminant, Real()));
    const auto rising = rate > 0;
    const Real path = over(rising ? 2 * gap : speed - rate, rising ? speed + rate : acceleration);
    return discriminant < 0 ? (gap < 0 ? Real() : never)
                            : (rising || acceleration > 0 ? path : never);
  }

  /// Returns the path to the level 0, for a quantity that began below 0. If the quantity is above 0
  /// and falling, then the last step went past its maximum, and the path leads back.
  KNODE_INLINE Real path_to_first_zero() const {
    const auto past = value > 0 && rate <= 0 && acceleration < 0;
    if (!any(past)) return path_to(0);
    return past ? over(root(rate * rate - 2 * acceleration * value) - rate, acceleration)
                : path_to(0);
  }
};

/// The nearest of the walls that have been offered: the path to it, and the axis that it limits.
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

  /// Returns whether a position is in the map. The faces belong to the map.
  template <class Real>
  KNODE_INLINE MaskOf<Real> contains(const Vector3<Real>& position) const {
    auto inside = Real() == 0;
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const Real value = expand(a, position, {}, {}).value;
      inside = inside && value >= grid_.slabs[a].low && value <= grid_.slabs[a].high;
    }
    return inside;
  }

  /// Returns the wall through which a track in the map leaves it. A wall beyond the `horizon` may
  /// be ignored.
  template <class Real>
  KNODE_INLINE WallAhead<Real> exit(const Vector3<Real>& position, const Vector3<Real>& direction,
                                    const Vector3<Real>& curvature, Real horizon,
                                    const MaskOf<Real>& wanted) const {
    WallAhead<Real> wall;
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const field::Slab& slab = grid_.slabs[a];
      const Expansion<Real> along = expand(a, position, direction, curvature);
      const Real reach = along.reach(horizon);
      const auto near_high = wanted && along.value + reach > slab.high,
                 near_low = wanted && along.value - reach < slab.low;
      if (any(near_high)) wall.offer(near_high, along.path_to(slab.high), a);
      if (any(near_low)) wall.offer(near_low, (-along).path_to(-slab.low), a);
    }
    return wall;
  }

  /// Returns the wall through which a straight track outside the map enters it.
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
      const Expansion<Real> along = expand(a, position, direction, {});
      const Real path = (side % 2 == 0 ? along : -along).path_to(level);
      const auto ahead = wanted && path > -rounding && path < horizon;
      if (!any(ahead)) continue;
      wall.offer(ahead && contains(position + direction * (path + rounding)), path, a);
    }
    return wall;
  }

  /// Shortens a step so that it cannot reach the middle of a gap. `exit` is right only to second
  /// order, and a step that passed over the whole gap would not notice it.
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
      const Expansion<Real> at_worst{-0.8 * distance, across(direction), across(curvature)};
      path = least(path, at_worst.path_to(0));
    }
    return path;
  }

  /// Shortens a step so that it spans an odd number of cells, along the axis on which it crosses
  /// the most. Simpson's rule is then exact for the ripple that linear interpolation leaves.
  template <class Real>
  KNODE_INLINE Real whole_cells(const Vector3<Real>& position, const Vector3<Real>& direction,
                                const Vector3<Real>& curvature, Real path) const {
    Expansion<Real> cells{};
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

  /// Returns a normal of the wall, which need not have the length 1.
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
  KNODE_INLINE Expansion<Real> expand(int axis, const Vector3<Real>& position,
                                      const Vector3<Real>& direction,
                                      const Vector3<Real>& curvature) const {
    const auto plain = [&](int a) {
      return Expansion<Real>{position[a] - grid_.origin[a], direction[a], curvature[a]};
    };
    const auto squared = [](const Expansion<Real>& c) {
      return Expansion<Real>{c.value * c.value, 2 * c.value * c.rate,
                             2 * (c.rate * c.rate + c.value * c.acceleration)};
    };
    const field::Slab::Coordinate coordinate = grid_.slabs[axis].coordinate;
    if (coordinate == field::Slab::Coordinate::plain) return plain(axis);
    const Expansion<Real> own = squared(plain(axis)), y = squared(plain(1));
    if (coordinate == field::Slab::Coordinate::squared) return own;
    return {own.value + y.value, own.rate + y.rate, own.acceleration + y.acceleration};
  }

  const field::Grid& grid_;
};

}  // namespace knode::detail::tracking
