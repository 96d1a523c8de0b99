#pragma once

// The probability that a neutrino keeps its flavour in vacuum. Baselines are in m, energies in MeV,
// and mass splittings in eV^2.

#include <knode/graph/registry.hpp>

namespace knode {

/// The terms of a survival probability:
///   P = 1 - sum over t of amplitudes[t] sin^2(phase_factor splittings[t] L / E).
/// Two flavours give one term, three give three, and a sterile fourth flavour makes it six.
struct Oscillation {
  /// 1 / (4 hbar c) in these units.
  static constexpr double phase_factor = 1 / (4 * 0.1973269804593025);

  Value amplitudes, splittings;
};

struct Mixing {
  Operand sin2_2theta12, sin2_2theta13;  ///< both angles are in the first octant
  Operand dm2_21;
  Operand dm2_32;  ///< negative for the inverted ordering
};

/// Returns the three terms for electron neutrinos and antineutrinos. The members of `mixing` must
/// be scalars.
Oscillation three_flavours(Graph& graph, const Mixing& mixing);

/// Returns P element by element, for a baseline and an energy that broadcast together. The
/// oscillation may have at most 16 terms.
Value survival_probability(const Oscillation& oscillation, const Operand& baseline,
                           const Operand& energy);

/// Returns the spectra that detectors see from several sources, computed in one kernel:
///   out[d, b] = sum over r, g of weights[d, r] flux[r, g, b] P(baselines[d, r], energies[g, b]).
/// d and g stand for any number of axes, so a Mesh's points within a bin are summed. `flux` may
/// lack the axis r, and `weights`, if given, broadcast to the baselines. It has no derivative with
/// respect to the energies.
Value oscillated_spectrum(const Oscillation& oscillation, const Value& baselines,
                          const Value& energies, const Value& flux, const Value& weights = {});

namespace detail::neutrino {
void add_oscillation_ops(Registry& registry);
}

}  // namespace knode
