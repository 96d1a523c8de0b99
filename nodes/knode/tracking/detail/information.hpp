#pragma once

// The steps of a Kalman filter in information form, which runs from the last hit to the first.

#include <knode/tracking/detail/segment.hpp>

namespace knode::detail::tracking {

/// A hit in the form that the filter uses.
template <class Real>
struct Measurement {
  Real residual[2] = {};
  Matrix<2, 2, SingleOf<Real>> whitening;

  Measurement() = default;
  /// Outside `lanes`, the measurement is empty.
  KNODE_INLINE Measurement(const TrajectoryPoint<Real>& point, const MaskOf<Real>& lanes) {
    using Single = SingleOf<Real>;
    const auto taken = convert<MaskOf<Single>>(lanes);
    each<2>([&](int i) { residual[i] = lanes ? point.residual(i) : Real(); });
    each<2, 2>([&](int i, int k) { whitening(i, k) = taken ? point.whitening(i, k) : Single(); });
  }

  KNODE_INLINE Real row(int i, int k) const { return convert<Real>(whitening(i, k)); }
  KNODE_INLINE Real pull(int i) const { return row(i, 0) * residual[0] + row(i, 1) * residual[1]; }
};

/// The scattering in a layer. The most likely kink for a correction x is offset - response * x.
template <class Real>
struct Kink {
  Symmetric<2, Real> covariance;
  Matrix<2, 5, Real> response;
  Real offset[2];
};

/// The chi-square of all later hits as a function of a correction x. It has the form x^T matrix x -
/// 2 vector^T x + constant.
template <class Real>
struct Information {
  Symmetric<5, Real> matrix;
  Real vector[5] = {};
  Real constant{};

  KNODE_INLINE void measure(const Measurement<Real>& hit) {
    each<2>([&](int m) {
      const Real pull = hit.pull(m);
      each_lower<2>([&](int i, int j) { matrix(i, j) += hit.row(m, i) * hit.row(m, j); });
      each<2>([&](int i) { vector[i] += hit.row(m, i) * pull; });
      constant += pull * pull;
    });
  }

  /// Moves the information from the end of a segment to its start, just behind the kink.
  KNODE_INLINE void pull_back(const Segment<Real>& segment) {
    const auto defect = [&](int i) { return convert<Real>(segment.defect[i]); };
    const auto transport = [&](int i, int k) { return segment.transport(i, k); };
    Real rest[5];
    each<5>([&](int i) {
      rest[i] = vector[i] - sum_of<5>([&](int k) { return matrix(i, k) * defect(k); });
      constant -= (vector[i] + rest[i]) * defect(i);
    });
    each<5>(
        [&](int i) { vector[i] = sum_of<4>([&](int k) { return transport(k, i) * rest[k]; }); });
    vector[4] += transport(4, 4) * rest[4];
    matrix = transported<true>(transport, matrix);
  }

  /// Minimises over a kink whose two angles have this variance, which may be 0.
  KNODE_INLINE Kink<Real> scatter(Real variance) {
    // (1 / variance + block)^-1 = variance (1 + variance block)^-1.
    const Real first = 1 + variance * matrix(2, 2), second = 1 + variance * matrix(3, 3),
               mixed = variance * matrix(3, 2);
    const Real scale = over(variance, first * second - mixed * mixed);
    Kink<Real> kink{{{second * scale, -mixed * scale, first * scale}}};
    const auto weighed = [&](int i, Real a, Real b) {
      return kink.covariance(i, 0) * a + kink.covariance(i, 1) * b;
    };
    each<2>([&](int i) { kink.offset[i] = weighed(i, vector[2], vector[3]); });
    each<2, 5>([&](int i, int k) { kink.response(i, k) = weighed(i, matrix(2, k), matrix(3, k)); });

    const Symmetric<5, Real> before = matrix;
    constant -= kink.offset[0] * vector[2] + kink.offset[1] * vector[3];
    each<5>(
        [&](int i) { vector[i] -= before(i, 2) * kink.offset[0] + before(i, 3) * kink.offset[1]; });
    each_lower<5>([&](int i, int j) {
      matrix(i, j) -= before(i, 2) * kink.response(0, j) + before(i, 3) * kink.response(1, j);
    });
    return kink;
  }
};

/// Stores in the point what the smoother needs in order to cross the point's segment.
template <class Real>
KNODE_INLINE void keep_gain(const TrajectoryPoint<Real>& point, const Segment<Real>& segment,
                            const Kink<Real>& kink, bool with_noise) {
  const auto single = [](Real x) { return convert<SingleOf<Real>>(x); };
  const auto kinked = [&](int i, Real first, Real second) {
    return segment.transport(i, 2) * first + segment.transport(i, 3) * second;
  };
  each<4, 5>([&](int i, int k) {
    point.gain(i, k) =
        single(segment.transport(i, k) - kinked(i, kink.response(0, k), kink.response(1, k)));
  });
  each<4>([&](int i) {
    point.shift(i) =
        single(convert<Real>(segment.defect[i]) + kinked(i, kink.offset[0], kink.offset[1]));
  });
  point.gain(4, 4) = segment.slope;
  point.shift(4) = segment.defect[4];
  if (!with_noise) return;
  const Real first = root(most(kink.covariance(0, 0), Real()));
  const Real mixed = first > 0 ? over(kink.covariance(1, 0), first) : Real();
  const Real second = root(most(kink.covariance(1, 1) - mixed * mixed, Real()));
  each<4>([&](int i) {
    point.noise(i, 0) = single(kinked(i, first, mixed));
    point.noise(i, 1) = single(kinked(i, Real(), second));
  });
}

}  // namespace knode::detail::tracking
