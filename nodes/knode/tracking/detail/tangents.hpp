#pragma once

// How a track moves with the five parameters of its start.

#include <knode/tracking/detail/frame.hpp>
#include <knode/tracking/detail/lookup.hpp>
#include <knode/tracking/detail/matrix.hpp>

namespace knode::detail {

/// In GeV / (T cm).
inline constexpr double curvature_constant = 0.00299792458;

/// The directions at the four stages of a Runge-Kutta step.
template <class Real>
struct Stages {
  Vector3<Real> first, second, third, last;
};

struct NoTangents {
  static constexpr bool wanted = false;
  using Number = float;
};

/// `Number` may be less precise than the track's `Real`.
template <class Real, class Precision = Real>
class Tangents {
 public:
  static constexpr bool wanted = true;
  using Number = Precision;
  using Sample = FieldSample<Real, Number>;

  /// `bending` is the derivative of the track's own for the fifth parameter.
  KNODE_INLINE Tangents(const Axes<Real>& axes, const Vector3<Real>& direction, Real bending)
      : bending_(narrow(bending)) {
    const Real across = dot(direction, axes.normal());
    each<2>([&](int i) {
      const Vector3<Real>& axis = i == 0 ? axes.u : axes.v;
      position_[i] = narrow(axis);
      direction_[i + 2] = narrow((axis - direction * dot(direction, axis)) * across);
    });
  }

  /// For a track whose direction and charge are multiplied by `sense`.
  KNODE_INLINE void reverse(Real sense) {
    bending_ *= narrow(sense);
    each<5>([&](int i) { direction_[i] = direction_[i] * narrow(sense); });
  }

  /// Along a straight line.
  KNODE_INLINE void fly(Real path) {
    each<5>([&](int i) { position_[i] += direction_[i] * narrow(path); });
  }

  /// Along a very short path in the field.
  KNODE_INLINE void glide(Real path, Real bending, const Vector3<Real>& direction,
                          const Sample& field) {
    const Number s = narrow(path);
    const Stage stage{narrow(bending), narrow(direction), narrow(field.b)};
    each<5>([&](int i) {
      const Short k = curvature(i, stage, direction_[i], field.change(position_[i]));
      position_[i] += (direction_[i] + k * (s / 2)) * s;
      direction_[i] += k * s;
    });
  }

  /// The derivative of Stepper::step.
  KNODE_INLINE void step(Real path, Real bending, const Stages<Real>& directions,
                         const Sample& start, const Sample& middle, const Sample& end) {
    const Number h = narrow(path), half = h / 2, sixth = h / 6, own = narrow(bending);
    const Stage first{own, narrow(directions.first), narrow(start.b)},
        second{own, narrow(directions.second), narrow(middle.b)},
        third{own, narrow(directions.third), second.field},
        last{own, narrow(directions.last), narrow(end.b)};
    each<5>([&](int i) {
      Short &r = position_[i], &u = direction_[i];
      const Short k1 = curvature(i, first, u, start.change(r));
      const Short change = middle.change(r + (u + k1 * (half / 2)) * half);
      const Short k2 = curvature(i, second, u + k1 * half, change);
      const Short k3 = curvature(i, third, u + k2 * half, change);
      r += (u + (k1 + k2 + k3) * sixth) * h;
      const Short k4 = curvature(i, last, u + k3 * h, end.change(r));
      u += (k1 + k2 + k2 + k3 + k3 + k4) * sixth;
    });
  }

  /// Moves the neighbouring tracks on until they are on a surface through this one. On the face of
  /// a map, that is what focuses them.
  KNODE_INLINE void land(const MaskOf<Real>& lanes, const Vector3<Real>& normal,
                         const Vector3<Real>& direction, const Vector3<Real>& curvature) {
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

  /// The derivatives of the first four parameters on a plane through the track.
  KNODE_INLINE Matrix<4, 5, Number> jacobian(const Axes<Real>& axes, const Vector3<Real>& direction,
                                             const Vector3<Real>& curvature) {
    const Vector3<Real> normal = axes.normal();
    land(Real() == 0, normal, direction, curvature);
    const Real inverse = over(splat<Real>(1), dot(direction, normal));
    Matrix<4, 5, Number> result;
    each<2>([&](int row) {
      const Vector3<Real>& axis = row == 0 ? axes.u : axes.v;
      const Short along = narrow(axis),
                  slope = narrow((axis - normal * (dot(direction, axis) * inverse)) * inverse);
      each<5>([&](int i) {
        result(row, i) = dot(along, position_[i]);
        result(row + 2, i) = dot(slope, direction_[i]);
      });
    });
    return result;
  }

 private:
  using Short = Vector3<Number>;

  struct Stage {
    Number bending;
    Short direction, field;
  };

  KNODE_INLINE static Number narrow(Real x) { return static_cast<Number>(x); }
  KNODE_INLINE static Short narrow(const Vector3<Real>& a) { return a.template as<Number>(); }

  KNODE_INLINE Short curvature(int i, const Stage& stage, const Short& direction,
                               const Short& field) const {
    const Short k = (cross(direction, stage.field) + cross(stage.direction, field)) * stage.bending;
    return i == 4 ? k + cross(stage.direction, stage.field) * bending_ : k;
  }

  Number bending_;
  Short position_[5], direction_[5];
};

/// The covariance after a transport that leaves q/p as it is.
template <class Jacobian>
KNODE_INLINE Symmetric<5> transported(const Jacobian& jacobian, const Symmetric<5>& covariance) {
  const auto element = [&](int i, int k) -> double { return i < 4 ? jacobian(i, k) : k == 4; };
  return transformed<5>(element, covariance);
}

}  // namespace knode::detail
