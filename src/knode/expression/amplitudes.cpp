#include <knode/core/detail/text.hpp>
#include <knode/expression/amplitudes.hpp>

#include <utility>

namespace knode::amplitude {
namespace {

void check_spin(int spin) {
  detail::require(spin >= 0 && spin <= 4, "the spin must be 0, 1, 2, 3 or 4");
}

// Returns Källén's function of s and the two squared masses, divided by s. That is 4 q^2.
Expression kallen_over_s(const Expression& s, const Expression& m_a, const Expression& m_b) {
  return (s - pow(m_a + m_b, 2)) * (s - pow(m_a - m_b, 2)) / s;
}

// The square of the barrier factor is inversely proportional to this polynomial.
Expression barrier_polynomial(const Expression& q, int spin, const Expression& radius) {
  static const std::vector<double> polynomials[] = {
      {}, {1}, {3, 9}, {6, 45, 225}, {10, 135, 1575, 11025}};
  check_spin(spin);
  const Expression z = pow(radius * q, 2);
  Expression sum = 1;
  for (const double next : polynomials[spin]) sum = sum * z + next;
  return sum;
}

// Kinematics in the rest frame of a and b. p and q are the momenta of c and a, and theta is the
// angle between them.
struct Helicity {
  Expression projection;  ///< 4 p q cos(theta)
  Expression square;      ///< (4 p q)^2

  Helicity(const Expression& s_ab, const Expression& s_ac, const ThreeBody& m) {
    const Expression parent = pow(m.parent, 2), a = pow(m.m_a, 2), b = pow(m.m_b, 2);
    const Expression c = pow(m.m_c, 2), s_bc = parent + a + b + c - s_ab - s_ac;
    projection = s_bc - s_ac + (parent - c) * (a - b) / s_ab;
    square = kallen_over_s(s_ab, m.parent, m.m_c) * kallen_over_s(s_ab, m.m_a, m.m_b);
  }
};

}  // namespace

Expression breakup_momentum(const Expression& s, const Expression& m_a, const Expression& m_b) {
  return sqrt(abs(kallen_over_s(s, m_a, m_b))) / 2;
}

Expression barrier_factor(const Expression& q, const Expression& q0, int spin,
                          const Expression& radius) {
  return sqrt(barrier_polynomial(q0, spin, radius)) *
         (1 / sqrt(barrier_polynomial(q, spin, radius)));
}

// What depends on s is kept apart from the mass and the width, so that a fit computes it only once.
ComplexExpression relativistic_breit_wigner(const Expression& s, const Expression& mass,
                                            const Expression& width, const Expression& m_a,
                                            const Expression& m_b, int spin,
                                            const Expression& radius) {
  const Expression q = breakup_momentum(s, m_a, m_b), q0 = breakup_momentum(mass * mass, m_a, m_b);
  const Expression running =
      pow(q, 2 * spin + 1) / (barrier_polynomial(q, spin, radius) * sqrt(abs(s)));
  const Expression at_pole = pow(q0, 2 * spin + 1) / (barrier_polynomial(q0, spin, radius) * mass);
  const ComplexExpression mirrored{mass * mass - s, mass * width / at_pole * running};
  return barrier_factor(q, q0, spin, radius) / norm(mirrored) * mirrored;
}

// Below its threshold, a channel's phase space is imaginary.
ComplexExpression flatte(const Expression& s, const Expression& mass,
                         const std::vector<Channel>& channels) {
  ComplexExpression denominator{mass * mass - s, 0};
  for (const auto& [coupling, m_a, m_b] : channels) {
    const Expression square = kallen_over_s(s, m_a, m_b) / s;
    denominator = denominator +
                  mass * coupling * ComplexExpression{sqrt(max(-square, 0)), -sqrt(max(square, 0))};
  }
  return 1 / denominator;
}

// The recurrence is that of the Legendre polynomials with a leading coefficient of 1.
Expression spin_factor(const Expression& s_ab, const Expression& s_ac, int spin,
                       const ThreeBody& masses) {
  check_spin(spin);
  const Helicity helicity(s_ab, s_ac, masses);
  Expression last = 1, current = helicity.projection;
  for (int n = 1; n < spin; ++n) {
    const double share = n * n / (4.0 * n * n - 1);
    last = std::exchange(current, helicity.projection * current - share * helicity.square * last);
  }
  return spin == 0 ? 1 : current;
}

Expression in_phase_space(const Expression& s_ab, const Expression& s_ac, const ThreeBody& masses) {
  const Helicity helicity(s_ab, s_ac, masses);
  return (s_ab >= pow(masses.m_a + masses.m_b, 2)) & (s_ab <= pow(masses.parent - masses.m_c, 2)) &
         (pow(helicity.projection, 2) <= helicity.square);
}

}  // namespace knode::amplitude
