#pragma once

// The derivatives of a track's position and direction with respect to the five parameters at its
// start.

#include <knode/tracking/detail/frame.hpp>
#include <knode/tracking/detail/lookup.hpp>
#include <knode/tracking/detail/matrix.hpp>

namespace knode::detail::tracking {

/// The momentum of a unit charge, over the field and the radius of curvature, in GeV / (T cm).
inline constexpr double curvature_constant = 0.00299792458;

/// The directions at the four stages of a Runge-Kutta step.
template <class Real>
struct Stages {
  Vector3<Real> first, second, third, last;
};

/// Takes the place of Tangents if no derivatives are wanted.
struct NoTangents {
  static constexpr bool wanted = false;
  using Number = float;
};

/// The derivatives have the type `Precision`, which may be less precise than the track's `Real`.
template <class Real, class Precision = Real>
class Tangents {
 public:
  static constexpr bool wanted = true;
  using Number = Precision;
  using Sample = FieldSample<Real, Number>;

  /// The first two parameters move the start along `shifts`, and the next two add `turns` to its
  /// direction. `bending` is the derivative of the track's bending with respect to the fifth
  /// parameter.
  KNODE_INLINE Tangents(const Axes<Real>& shifts, const Axes<Real>& turns, Real bending)
      : bending_(narrow(bending)),
        position_{narrow(shifts.u), narrow(shifts.v)},
        direction_{{}, {}, narrow(turns.u), narrow(turns.v)} {}

  /// Returns the tangents for the parameters on a plane, of which the third and fourth are slopes.
  KNODE_INLINE static Tangents on_plane(const Axes<Real>& axes, const Vector3<Real>& direction,
                                        Real bending) {
    const Real across = dot(direction, axes.normal());
    const auto turn = [&](const Vector3<Real>& axis) {
      return (axis - direction * dot(direction, axis)) * across;
    };
    return {axes, {turn(axes.u), turn(axes.v)}, bending};
  }

  /// Adapts the tangents to a track whose direction and charge are multiplied by `sense`.
  KNODE_INLINE void reverse(Real sense) {
    bending_ *= narrow(sense);
    each<5>([&](int i) { direction_[i] = direction_[i] * narrow(sense); });
  }

  /// Advances the tangents along a straight line.
  KNODE_INLINE void go_straight(Real path) {
    each<5>([&](int i) { position_[i] += direction_[i] * narrow(path); });
  }

  /// Adds the effect of the field on a short piece of a straight track, where only the derivative
  /// with respect to q/p bends. `field_integral` is the field at the piece's middle times its
  /// length. The tangents must already be at the track's end, which lies `rest` further on.
  KNODE_INLINE void kick(const Vector3<Real>& direction, const Vector3<Real>& field_integral,
                         Real rest) {
    const Short turn = narrow(cross(direction, field_integral)) * bending_;
    position_[4] += turn * narrow(rest);
    direction_[4] += turn;
  }

  /// Advances the tangents along a very short path in the field.
  KNODE_INLINE void short_step(Real path, Real bending, const Vector3<Real>& direction,
                               const Sample& field) {
    const Number s = narrow(path);
    const Stage stage = linearised(bending, direction, field);
    each<5>([&](int i) {
      const Short k = stage.curvature(i, position_[i], direction_[i]);
      position_[i] += (direction_[i] + k * (s / 2)) * s;
      direction_[i] += k * s;
    });
  }

  /// Advances the tangents by the derivative of Stepper::step.
  KNODE_INLINE void step(Real path, Real bending, const Stages<Real>& directions,
                         const Sample& start, const Sample& middle, const Sample& end) {
    const Number h = narrow(path), half = h / 2, sixth = h * narrow(splat<Real>(1.0 / 6));
    const Stage first = linearised(bending, directions.first, start),
                second = linearised(bending, directions.second, middle),
                third = linearised(bending, directions.third, middle),
                last = linearised(bending, directions.last, end);
    each<5>([&](int i) {
      Short &r = position_[i], &u = direction_[i];
      const Short k1 = first.curvature(i, r, u);
      const Short halfway = r + (u + k1 * (half / 2)) * half;
      const Short k2 = second.curvature(i, halfway, u + k1 * half);
      const Short k3 = third.curvature(i, halfway, u + k2 * half);
      const Short inner = k2 + k3, most = k1 + inner;
      r += (u + most * sixth) * h;
      u += (most + inner + last.curvature(i, r, u + k3 * h)) * sixth;
    });
  }

  /// Moves the neighbouring tracks, which the tangents describe, on to a surface through this
  /// track. On the face of a map, this gives the edge focusing.
  KNODE_INLINE void move_to_surface(const MaskOf<Real>& lanes, const Vector3<Real>& normal,
                                    const Vector3<Real>& direction,
                                    const Vector3<Real>& curvature) {
    const Real across = dot(normal, direction);
    const Short back =
        narrow(choose<Real>(lanes && across != 0, normal * over(splat<Real>(-1), across), {}));
    const Short u = narrow(direction), k = narrow(curvature);
    each<5>([&](int i) {
      const Number path = dot(back, position_[i]);
      position_[i] += u * path;
      direction_[i] += k * path;
    });
  }

  /// Returns the derivatives of the position along `shifts`, and of the direction along `turns`.
  KNODE_INLINE Matrix<4, 5, Number> projected(const Axes<Real>& shifts,
                                              const Axes<Real>& turns) const {
    Matrix<4, 5, Number> result;
    each<2>([&](int row) {
      const Short shift = narrow(row == 0 ? shifts.u : shifts.v),
                  turn = narrow(row == 0 ? turns.u : turns.v);
      each<5>([&](int i) {
        result(row, i) = dot(shift, position_[i]);
        result(row + 2, i) = dot(turn, direction_[i]);
      });
    });
    return result;
  }

  /// Returns the derivatives of the first four parameters on a plane through the track.
  KNODE_INLINE Matrix<4, 5, Number> jacobian(const Axes<Real>& axes, const Vector3<Real>& direction,
                                             const Vector3<Real>& curvature) {
    move_to_surface(Real() == 0, axes.normal(), direction, curvature);
    return projected(axes, axes.slope_gradients(direction));
  }

 private:
  using Short = Vector3<Number>;

  // The derivatives of the curvature at one point.
  struct Stage {
    Short field, by_position[3], by_fifth;

    KNODE_INLINE Short curvature(int i, const Short& r, const Short& u) const {
      // Term by term, so that each is one fused multiply-add.
      const Short first = i == 4 ? by_fifth + by_position[0] * r.x : by_position[0] * r.x;
      const Short k = first + by_position[1] * r.y + by_position[2] * r.z;
      return {k.x + u.y * field.z - u.z * field.y, k.y + u.z * field.x - u.x * field.z,
              k.z + u.x * field.y - u.y * field.x};
    }
  };

  KNODE_INLINE static Number narrow(Real x) { return convert<Number>(x); }
  KNODE_INLINE static Short narrow(const Vector3<Real>& a) { return a.template as<Number>(); }

  KNODE_INLINE Stage linearised(Real bending, const Vector3<Real>& direction,
                                const Sample& field) const {
    const Short u = narrow(direction), b = narrow(field.b), bent = u * narrow(bending);
    return {b * narrow(bending),
            {cross(bent, field.along[0]), cross(bent, field.along[1]), cross(bent, field.along[2])},
            cross(u, b) * bending_};
  }

  Number bending_;
  Short position_[5], direction_[5];
};

}  // namespace knode::detail::tracking
