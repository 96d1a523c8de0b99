#pragma once

#include <knode/tracking/detail/lanes.hpp>

namespace knode::detail::tracking {

template <class Real>
struct Vector3 {
  Real x{}, y{}, z{};

  KNODE_INLINE Real operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  KNODE_INLINE Vector3 operator+(const Vector3& b) const { return {x + b.x, y + b.y, z + b.z}; }
  KNODE_INLINE Vector3 operator-(const Vector3& b) const { return {x - b.x, y - b.y, z - b.z}; }
  KNODE_INLINE Vector3 operator-() const { return {-x, -y, -z}; }
  KNODE_INLINE Vector3 operator*(const Real& s) const { return {x * s, y * s, z * s}; }
  KNODE_INLINE void operator+=(const Vector3& b) { *this = *this + b; }

  template <class Other>
  KNODE_INLINE Vector3<Other> as() const {
    return {convert<Other>(x), convert<Other>(y), convert<Other>(z)};
  }
};

using Vector = Vector3<double>;

template <class Real>
KNODE_INLINE Real dot(const Vector3<Real>& a, const Vector3<Real>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class Real>
KNODE_INLINE Vector3<Real> cross(const Vector3<Real>& a, const Vector3<Real>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// Returns the 1-norm, which needs no square root. It is between the length and 1.8 times the
/// length.
template <class Real>
KNODE_INLINE Real size(const Vector3<Real>& a) {
  return magnitude(a.x) + magnitude(a.y) + magnitude(a.z);
}

template <class Real>
KNODE_INLINE Real length(const Vector3<Real>& a) {
  return root(dot(a, a));
}

template <class Real>
KNODE_INLINE Vector3<Real> unit(const Vector3<Real>& a) {
  return a * over(splat<Real>(1), length(a));
}

template <class Real>
KNODE_INLINE Vector3<Real> choose(const MaskOf<Real>& mask, const Vector3<Real>& a,
                                  const Vector3<Real>& b) {
  return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z};
}

template <class Real>
KNODE_INLINE Vector3<Real> splat(const Vector& a) {
  return {splat<Real>(a.x), splat<Real>(a.y), splat<Real>(a.z)};
}

template <class Real>
KNODE_INLINE Vector lane3(const Vector3<Real>& a, int l) {
  return {lane(a.x, l), lane(a.y, l), lane(a.z, l)};
}

template <class Real, class Number>
KNODE_INLINE void set_lane3(Vector3<Real>& a, int l, const Vector3<Number>& value) {
  set_lane(a.x, l, value.x);
  set_lane(a.y, l, value.y);
  set_lane(a.z, l, value.z);
}

KNODE_INLINE Vector load3(const double* from) { return {from[0], from[1], from[2]}; }

KNODE_INLINE void store3(double* to, const Vector& a) {
  to[0] = a.x;
  to[1] = a.y;
  to[2] = a.z;
}

}  // namespace knode::detail::tracking
