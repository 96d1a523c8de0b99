#pragma once

// Building blocks for the amplitudes of particle decays. Formulas have functions of the same names,
// and docs/dalitz.md gives their definitions. An argument `s` is the square of a mass, and a spin
// must be from 0 to 4.

#include <knode/expression/complex.hpp>

namespace knode::amplitude {

/// Returns the momentum of the products a and b in their common rest frame. Below the threshold, it
/// returns the magnitude of the imaginary momentum.
Expression breakup_momentum(const Expression& s, const Expression& m_a, const Expression& m_b);

/// Returns the Blatt-Weisskopf factor for the momentum q, normalised to 1 at q0.
Expression barrier_factor(const Expression& q, const Expression& q0, int spin,
                          const Expression& radius);

/// Returns the amplitude of a resonance that decays to a and b. It includes the barrier factor, and
/// its width depends on s.
ComplexExpression relativistic_breit_wigner(const Expression& s, const Expression& mass,
                                            const Expression& width, const Expression& m_a,
                                            const Expression& m_b, int spin,
                                            const Expression& radius);

/// One decay channel of a Flatté resonance. The coupling has the unit of a mass.
struct Channel {
  Expression coupling, m_a, m_b;
};

ComplexExpression flatte(const Expression& s, const Expression& mass,
                         const std::vector<Channel>& channels);

/// The masses in the decay of a parent to a, b and c.
struct ThreeBody {
  Expression parent, m_a, m_b, m_c;
};

/// Returns the Zemach factor of a resonance in the pair a b, for a parent and products without
/// spin.
Expression spin_factor(const Expression& s_ab, const Expression& s_ac, int spin,
                       const ThreeBody& masses);

/// Returns 1 in the part of the Dalitz plot that the decay can reach, and 0 elsewhere.
Expression in_phase_space(const Expression& s_ab, const Expression& s_ac, const ThreeBody& masses);

}  // namespace knode::amplitude
