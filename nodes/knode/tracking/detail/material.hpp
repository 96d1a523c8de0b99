#pragma once

// The effect of a thin layer's material on a track.

#include <knode/tracking/detail/lanes.hpp>

namespace knode::detail::tracking {

template <class Real>
struct MaterialEffect {
  Real variance{};                       ///< of the scattering angle in each plane
  Real momentum_ratio = splat<Real>(1);  ///< the momentum before the layer, over that behind it
  Real slope = splat<Real>(1);           ///< d(q/p behind) / d(q/p before)
  /// The track would lose most of its momentum, so the layer is not thin.
  MaskOf<Real> stops{};
};

/// A Material of a given thickness.
template <class Real>
struct MaterialSlab {
  Real thickness, radiation_length;
  Real electrons;  ///< the density times Z/A
  Real excitation;

  /// Returns Highland's scattering, and Bethe's mean loss with the asymptotic density effect, as in
  /// the Particle Data Group's review. Single precision is far more accurate than either formula.
  /// `cosine` is the cosine of the angle between the track and the normal.
  KNODE_INLINE MaterialEffect<Real> material_effect(Real momentum, Real particle_mass, Real charge,
                                                    Real cosine) const {
    using Single = SingleOf<Real>;
    constexpr float electron = 0.51099895e-3F, bethe = 0.307075e-3F, plasma = 28.816F;
    // No real layer is so flat that a track stays in it for more than 100 times its thickness.
    constexpr double least_cosine = 0.01;
    const auto single = [](Real x) { return convert<Single>(x); };
    const auto at_least = [](Single x, float limit) { return most(x, splat<Single>(limit)); };
    const Single p = single(least(momentum, splat<Real>(1e4))), mass = single(particle_mass);
    // This is the path through the slab, times the square of the charge.
    const Single path = single(thickness * charge * charge) /
                        single(most(magnitude(cosine), splat<Real>(least_cosine)));
    const Single energy = root(p * p + mass * mass), beta2 = p * p / (energy * energy);

    const Single lengths = path / (single(radiation_length) * beta2);
    const Single angle = 0.0136F / p * (1 + 0.038F * logarithm(at_least(lengths, 1e-8F)));

    const Single n = single(electrons), mean = single(excitation);
    const Single eta2 = p * p / (mass * mass), ratio = electron / mass;
    const Single transfer = 2e9F * electron * eta2 / mean;  // the largest, without recoil
    const Single recoil = 1 + 2 * ratio * energy / mass + ratio * ratio;
    const Single density = at_least(plasma * plasma * n * eta2 / (mean * mean * 2.7182818F), 1);
    const Single bracket = logarithm(at_least(transfer / root(recoil * density), 1)) - beta2;
    const Single loss = bethe * n * path / beta2 * at_least(bracket, 0);

    constexpr double most_lost = 0.75;  // of the momentum's square
    const auto lost =
        convert<Real>(loss < energy ? loss * (2 * energy - loss) / (p * p) : splat<Single>(1.0F));
    const Real momentum_ratio = over(splat<Real>(1), root(1 - least(lost, splat<Real>(most_lost))));
    // The loss grows as 1 / beta^2.
    const auto response = convert<Real>((1 - loss / energy) * (1 + 2 * loss / (eta2 * energy)));
    const MaskOf<Real> stops = lost > most_lost;
    return {convert<Real>(angle * angle * lengths), momentum_ratio,
            stops ? momentum_ratio : momentum_ratio * momentum_ratio * momentum_ratio * response,
            stops};
  }
};

}  // namespace knode::detail::tracking
