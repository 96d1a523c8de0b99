#pragma once

// A row of a detector's table, and what its material does to a track.

#include <knode/tracking/detail/stepper.hpp>
#include <knode/tracking/detector.hpp>

namespace knode::detail::tracking {

/// The five parameters of a track on a plane.
using State = Matrix<5, 1>;

struct Passage {
  double variance = 0;  ///< of the scattering angle in each plane
  double slowing = 1;   ///< the momentum before, over that behind
  double slope = 1;     ///< d(q/p behind) / d(q/p before)
  bool stops = false;   ///< it would lose most of its momentum, so the layer is not thin
};

class LayerRef {
 public:
  KNODE_INLINE LayerRef(const double* table, Index layer) : row_(table + layer * layer_size) {}

  KNODE_INLINE Vector origin() const { return load3(row_); }
  KNODE_INLINE Axes<double> axes() const { return load_axes(row_ + 3); }
  KNODE_INLINE double resolution(int i) const { return row_[9 + i]; }

  KNODE_INLINE Vector point(double a, double b) const {
    return origin() + axes().u * a + axes().v * b;
  }

  KNODE_INLINE LinearGoal<double> goal() const {
    const Vector normal = axes().normal();
    return {normal, dot(normal, origin())};
  }

  /// Of a track that is on it.
  KNODE_INLINE State state(const Vector& position, const Vector& direction, double q_over_p) const {
    const auto [u, v] = axes();
    const Vector offset = position - origin();
    const double inverse = over(1, dot(direction, cross(u, v)));
    return {{{dot(offset, u)},
             {dot(offset, v)},
             {dot(direction, u) * inverse},
             {dot(direction, v) * inverse},
             {q_over_p}}};
  }

  /// Highland's scattering, and Bethe's mean loss with the asymptotic density effect, as in the
  /// Particle Data Group's review. Single precision is far finer than either formula.
  KNODE_INLINE Passage passage(double momentum, double particle_mass, double charge,
                               double cosine) const {
    if (row_[11] == 0 || charge == 0) return {};
    constexpr float electron = 0.51099895e-3F, bethe = 0.307075e-3F, plasma = 28.816F;
    const auto single = [](double x) { return static_cast<float>(x); };
    const float p = single(least(momentum, 1e4)), mass = single(particle_mass);
    const float path = single(row_[11]) / single(magnitude(cosine)), z2 = single(charge * charge);
    const float energy = Kokkos::sqrt(p * p + mass * mass), beta2 = p * p / (energy * energy);

    const float lengths = z2 * path / (single(row_[12]) * beta2);
    const float angle = 0.0136F / p * (1 + 0.038F * Kokkos::log(most(lengths, 1e-8F)));

    const float electrons = single(row_[13] * row_[14]), excitation = single(row_[15]);
    const float eta2 = p * p / (mass * mass), ratio = electron / mass;
    const float transfer = 2e9F * electron * eta2 / excitation;  // the largest, without recoil
    const float recoil = 1 + 2 * ratio * energy / mass + ratio * ratio;
    const float density =
        most(plasma * plasma * electrons * eta2 / (excitation * excitation * 2.7182818F), 1.0F);
    const float bracket = Kokkos::log(transfer / Kokkos::sqrt(recoil * density)) - beta2;
    const float loss = bethe * z2 * electrons * path / beta2 * most(bracket, 0.0F);

    constexpr float most_lost = 0.75F;  // of the momentum's square
    const float lost = loss < energy ? loss * (2 * energy - loss) / (p * p) : 1;
    const double slowing = over(1, root(1.0 - least(lost, most_lost)));
    // The loss grows as 1 / beta^2.
    const float response = (1 - loss / energy) * (1 + 2 * loss / (eta2 * energy));
    const bool stops = lost > most_lost;
    return {angle * angle * lengths, slowing,
            stops ? slowing : slowing * slowing * slowing * response, stops};
  }

 private:
  const double* row_;
};

}  // namespace knode::detail::tracking
