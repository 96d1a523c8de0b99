#pragma once

// Oscillations between three flavours, in vacuum or in matter of constant density.

#include <knode/graph/registry.hpp>

namespace knode {

enum class Flavour { e, mu, tau };

/// Describes a neutrino's flight from its source to a detector.
struct Flight {
  Flavour from = Flavour::e, to = Flavour::e;
  Operand baseline;                 ///< in m
  Operand energy;                   ///< in MeV
  Operand density = 0.0;            ///< in g/cm^3
  Operand electron_fraction = 0.5;  ///< electrons for each nucleon
  bool antineutrino = false;
};

/// The mixing angles, the CP phase and the mass splittings, in the Particle Data Group's
/// convention.
struct OscillationParameters {
  Operand sin2_theta12, sin2_theta13, sin2_theta23;
  Operand delta_cp;  ///< in radians
  Operand dm2_21;    ///< in eV^2
  Operand dm2_32;    ///< in eV^2; negative for the inverted ordering
};

/// Returns the probability that the neutrino arrives with the flavour `to`, without any
/// approximation. All operands broadcast together, and the result has a derivative with respect to
/// each.
Value oscillation_probability(Graph& graph, const Flight& flight,
                              const OscillationParameters& parameters);

namespace detail::neutrino {
void add_oscillation_probability_op(Registry& registry);
}

}  // namespace knode
