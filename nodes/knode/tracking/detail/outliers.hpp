#pragma once

// The outlier cut of the track fit. It judges a hit by what the hit adds to the chi-square of all
// the others, and changes one hit at a time.

#include <knode/tracking/detail/information.hpp>

namespace knode::detail::tracking {

/// What a hit adds to the chi-square, or would add if it was dropped. `covariance` is the track's.
template <class Real>
KNODE_INLINE Real chi2_of_hit(const Measurement<Real>& hit, const Symmetric<5, Real>& covariance,
                              const MaskOf<Real>& dropped) {
  // The covariance has single precision. Where the other hits say almost nothing, this keeps its
  // rounding from passing for an outlier.
  constexpr double rounding = 1e-5;
  const Symmetric<2, Real> track =
      transformed<2>([&](int i, int k) { return hit.row(i, k); },
                     Symmetric<2, Real>{{covariance(0, 0), covariance(1, 0), covariance(1, 1)}});
  const Real sign = minus_one_where<Real>(!dropped);
  const Real first = 1 + rounding + sign * track(0, 0), second = 1 + rounding + sign * track(1, 1),
             mixed = sign * track(1, 0), a = hit.pull(0), b = hit.pull(1);
  return over(a * a * second - 2 * a * b * mixed + b * b * first, first * second - mixed * mixed);
}

/// The hits that a fit uses.
template <class Real>
class OutlierCut {
 public:
  using Mask = MaskOf<Real>;

  KNODE_INLINE explicit OutlierCut(const TrailSummary<Real>& summary)
      : summary_(summary), measurements_(summary.measurements) {}

  KNODE_INLINE Real measurements() const { return measurements_; }

  /// Drops the worst hit beyond the cut. If there is none, it takes back a hit that fits now, which
  /// happens once at most for each hit. Returns the lanes in which a hit has changed.
  KNODE_INLINE Mask apply(const Trail<Real>& trail, int points, Symmetric<5, Real> covariance,
                          double cut, const Mask& lanes) {
    Real worst = splat<Real>(cut), best = worst, to_drop = splat<Real>(-1), to_restore = to_drop;
    Real lost{}, regained{};
    KNODE_NO_UNROLL
    for (int k = 0; k < points; ++k) {
      const TrailPoint<Real> point = trail[k];
      const Real count = convert<Real>(point.measurements());
      const Mask is_hit = lanes && count > 0, dropped = point.is_dropped();
      const Real chi2 = chi2_of_hit(Measurement<Real>(point, is_hit), covariance, dropped);
      // Without a degree of freedom left, nothing would tell which of the hits was the bad one.
      const Mask drops = is_hit && !dropped && chi2 > worst && measurements_ - count > 5;
      const Mask restores = is_hit && convert<Real>(point.changes()) == 1 && chi2 < best;
      worst = drops ? chi2 : worst;
      to_drop = drops ? splat<Real>(k) : to_drop;
      lost = drops ? count : lost;
      best = restores ? chi2 : best;
      to_restore = restores ? splat<Real>(k) : to_restore;
      regained = restores ? count : regained;
      if (k + 1 < points) covariance = trail.next_covariance(k, covariance);
    }
    const Mask drops = to_drop >= 0 && 2 * (dropped_ + 1) <= summary_.hits;
    const Mask restores = !drops && to_restore >= 0;
    measurements_ += drops ? -lost : restores ? regained : Real();
    dropped_ += drops || restores ? minus_one_where<Real>(restores) : Real();

    const Real changed = drops ? to_drop : to_restore;
    trail.team.sync();
    KNODE_NO_UNROLL
    for (int k = trail.team.member(); k < points; k += trail.team.size())
      trail[k].changes() += convert<SingleOf<Real>>(changed == k ? splat<Real>(1) : Real());
    trail.team.sync();
    return drops || restores;
  }

 private:
  const TrailSummary<Real>& summary_;
  Real measurements_, dropped_{};
};

}  // namespace knode::detail::tracking
