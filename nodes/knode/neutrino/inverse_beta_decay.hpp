#pragma once

// Antineutrino + proton -> positron + neutron, to first order in 1 / M, after P. Vogel and
// J. F. Beacom, Phys. Rev. D 60, 053003 (1999).

#include <knode/graph/registry.hpp>

namespace knode {

/// The constants of the reaction. Masses are in MeV. The defaults are those of Daya Bay's data
/// release.
struct IbdConstants {
  Operand electron_mass = 0.51099895, proton_mass = 938.27208816, neutron_mass = 939.5654205;
  Operand neutron_lifetime = 878.4;  ///< s
  Operand phase_space = 1.71465;     ///< of the neutron's decay, with its radiative corrections
  Operand f = 1.0, g = 1.2701, f2 = 3.706;  ///< the vector, axial and weak-magnetism couplings
};

struct InverseBetaDecay {
  Value neutrino_energy;
  /// `jacobian` is d neutrino_energy / d energy, and `cross_section` is d sigma / d cosine in cm^2.
  /// Both are 0 below the threshold.
  Value jacobian, cross_section;
};

/// Returns the kinematics and the cross section. `energy` is the energy that the positron deposits,
/// including its annihilation, which is E_e + m_e. `cosine` is the cosine of the angle between the
/// positron and the neutrino. The two broadcast together.
InverseBetaDecay inverse_beta_decay(const Value& energy, const Operand& cosine,
                                    const IbdConstants& constants = {});

namespace detail::neutrino {
void add_inverse_beta_decay_op(Registry& registry);
}

}  // namespace knode
