#pragma once

// Matrices of a few rows, which stay in registers.

#include <knode/tracking/detail/lanes.hpp>

namespace knode::detail::tracking {

template <int rows, int columns, class Real = double>
struct Matrix {
  Real elements[rows][columns] = {};

  KNODE_INLINE Real& operator()(int i, int j) { return elements[i][j]; }
  KNODE_INLINE const Real& operator()(int i, int j) const { return elements[i][j]; }
};

/// A symmetric matrix, of which only the lower triangle is stored.
template <int n, class Real = double>
struct Symmetric {
  static constexpr int size = n * (n + 1) / 2;
  Real elements[size] = {};

  KNODE_INLINE static constexpr int position(int i, int j) {
    return i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
  }
  KNODE_INLINE Real& operator()(int i, int j) { return elements[position(i, j)]; }
  KNODE_INLINE const Real& operator()(int i, int j) const { return elements[position(i, j)]; }
};

/// Unrolled loops. each<n> calls body(i) for each i below n. each<rows, columns> calls body(i, j)
/// for each element, and each_lower does so only for j <= i.
template <int n, class Body>
KNODE_INLINE void each(Body body) {
  KNODE_UNROLL
  for (int i = 0; i < n; ++i) body(i);
}

template <int rows, int columns, class Body>
KNODE_INLINE void each(Body body) {
  each<rows>([&](int i) { each<columns>([&](int j) { body(i, j); }); });
}

template <int n, class Body>
KNODE_INLINE void each_lower(Body body) {
  each<n, n>([&](int i, int j) {
    if (j <= i) body(i, j);
  });
}

template <int n, class Term>
KNODE_INLINE auto sum_of(Term term) {
  auto sum = term(0);
  each<n - 1>([&](int i) { sum += term(i + 1); });
  return sum;
}

/// Returns A S A^T, where a(i, k) is an element of A.
template <int rows, int n, class Real, class Element>
KNODE_INLINE Symmetric<rows, Real> transformed(const Element& a, const Symmetric<n, Real>& s) {
  Symmetric<rows, Real> result;
  each<rows>([&](int i) {
    Real row[n];
    each<n>([&](int l) { row[l] = sum_of<n>([&](int k) { return a(i, k) * s(k, l); }); });
    each<rows>([&](int j) {
      if (j <= i) result(i, j) = sum_of<n>([&](int l) { return row[l] * a(j, l); });
    });
  });
  return result;
}

/// Returns A S A^T for the Jacobian A of a step along a track, whose last row is 0 except for its
/// last element. With `backwards`, a(k, i) is used in place of a(i, k).
template <bool backwards = false, class Real, class Element>
KNODE_INLINE Symmetric<5, Real> transported(const Element& a, const Symmetric<5, Real>& s) {
  const auto product = [&](int i, auto factor) -> Real {
    if (!backwards && i == 4) return a(4, 4) * factor(4);
    const Real sum = sum_of<4>([&](int k) { return (backwards ? a(k, i) : a(i, k)) * factor(k); });
    return backwards && i < 4 ? sum : sum + a(i, 4) * factor(4);
  };
  Symmetric<5, Real> result;
  each<5>([&](int i) {
    Real row[5];
    each<5>([&](int l) { row[l] = product(i, [&](int k) { return s(k, l); }); });
    each<5>([&](int j) {
      if (j <= i) result(i, j) = product(j, [&](int l) { return row[l]; });
    });
  });
  return result;
}

/// Inverts the matrix in place with the sweep operator, and stops at the first pivot that is lost
/// in rounding. Returns the number of pivots before that one. The leading block of that many rows
/// then holds its own inverse.
template <int n, class Real>
KNODE_INLINE Real invert(Symmetric<n, Real>& s) {
  constexpr double rounding = 1e-11;
  Real diagonal[n], rank{};
  each<n>([&](int k) { diagonal[k] = s(k, k); });
  each<n>([&](int k) {
    const auto clear = rank == k && s(k, k) > rounding * diagonal[k] && s(k, k) > 1e-200;
    if (!any(clear)) return;
    rank = clear ? rank + 1 : rank;
    const Real inverse = clear ? over(splat<Real>(1), s(k, k)) : Real();
    each_lower<n>([&](int i, int j) {
      if (i != k && j != k) s(i, j) -= s(i, k) * inverse * s(j, k);
    });
    each<n>([&](int i) { s(i, k) = !clear ? s(i, k) : i == k ? -inverse : s(i, k) * inverse; });
  });
  each_lower<n>([&](int i, int j) { s(i, j) = -s(i, j); });
  return rank;
}

template <int n, class Real>
KNODE_INLINE Symmetric<n> lane_matrix(const Symmetric<n, Real>& s, int l) {
  Symmetric<n> result;
  each_lower<n>([&](int i, int j) { result(i, j) = lane(s(i, j), l); });
  return result;
}

/// Reads the lower triangle of a row-major matrix.
template <int n>
KNODE_INLINE Symmetric<n> load_symmetric(const double* from) {
  Symmetric<n> s;
  each_lower<n>([&](int i, int j) { s(i, j) = from[i * n + j]; });
  return s;
}

template <int n>
KNODE_INLINE void store_symmetric(double* to, const Symmetric<n>& s) {
  each<n, n>([&](int i, int j) { to[i * n + j] = s(i, j); });
}

}  // namespace knode::detail::tracking
