#include <knode/expression/functions.hpp>
#include <knode/neutrino/inverse_beta_decay.hpp>

#include <numbers>

namespace knode {
namespace {

struct Constant {
  const char *key, *help;
  Operand IbdConstants::*member;
};

constexpr Constant all_constants[] = {
    {"electron_mass", "in MeV (0.51099895)", &IbdConstants::electron_mass},
    {"proton_mass", "(938.27208816)", &IbdConstants::proton_mass},
    {"neutron_mass", "(939.5654205)", &IbdConstants::neutron_mass},
    {"neutron_lifetime", "in s (878.4)", &IbdConstants::neutron_lifetime},
    {"phase_space", "of the neutron's decay (1.71465)", &IbdConstants::phase_space},
    {"f", "the vector coupling (1)", &IbdConstants::f},
    {"g", "the axial coupling (1.2701)", &IbdConstants::g},
    {"f2", "weak magnetism (3.706)", &IbdConstants::f2}};

Results build(const Arguments& a) {
  IbdConstants constants;
  for (const Constant& constant : all_constants) {
    if (a.has(constant.key)) constants.*constant.member = a.value(constant.key);
  }
  const InverseBetaDecay decay =
      inverse_beta_decay(a.value("energy"), a.value("cosine"), constants);
  Results results;
  results.ports = {{"neutrino_energy", decay.neutrino_energy},
                   {"jacobian", decay.jacobian},
                   {"cross_section", decay.cross_section}};
  return results;
}

}  // namespace

InverseBetaDecay inverse_beta_decay(const Value& energy, const Operand& cosine,
                                    const IbdConstants& constants) {
  constexpr double hbar = 6.582119569509067e-22, hbar_c = 1.973269804593025e-11;  // MeV s, MeV cm
  constexpr double units = 2 * std::numbers::pi * std::numbers::pi * hbar * hbar_c * hbar_c;
  Graph& graph = energy.graph();
  std::vector inputs{energy, cosine.in(graph)};
  for (const Constant& constant : all_constants)
    inputs.push_back((constants.*constant.member).in(graph));
  const auto [deposit, given_cosine, me, mp, mn, lifetime, phase_space, f, g, f2] =
      Expression::inputs<10>();
  const auto square = [](const Expression& x) { return x * x; };

  const Expression c = check(given_cosine, abs(given_cosine) <= 1,
                             "element {0}: the cosine is not between -1 and 1");
  const Expression positron = deposit - me,
                   v = where(positron > me, sqrt(1 - square(me / positron)), 0);
  const Expression neutrino =
      (positron + (mn * mn - mp * mp - me * me) / (2 * mp)) / (1 - positron / mp * (1 - v * c));
  const Expression jacobian =
      where(positron > me, (mp + neutrino * (1 - c / v)) / (mp - positron * (1 - v * c)), 0);

  // The positron's energy and speed at orders 0 and 1; below the threshold, the speeds are 0.
  const Expression gap = mn - mp, e0 = neutrino - gap;
  const Expression v0 = where((e0 > me) & (2 * neutrino >= mn * mn / (mp - me) - mp + me),
                              sqrt(1 - square(me / e0)), 0);
  const Expression e1 = e0 - (2 * e0 * neutrino * (1 - v0 * c) + gap * gap - me * me) / (mn + mp);
  const Expression v1 = where((v0 > 0) & (e1 > me), sqrt(1 - square(me / e1)), 0);
  const Expression isotropic = f * f + 3 * (g * g), forward = f * f - g * g;
  const Expression recoil =
      where(v1 > 0,
            2 * g * (f + f2) * ((2 * e0 + gap) * (1 - v0 * c) - me * me / e0) +
                (f * f + g * g) * (gap * (1 + v0 * c) + me * me / e0) +
                (neutrino * (1 - c / v0) - gap) * (isotropic + forward * v0 * c),
            0);
  const Expression cross_section =
      units / (2 * phase_space * isotropic * pow(me, 5) * lifetime) *
      ((isotropic + forward * v1 * c) * v1 * square(e1) - 2 * recoil * v0 * square(e0) / (mn + mp));

  // The kinematics need only the masses.
  const std::vector kinematic(inputs.begin(), inputs.begin() + 5);
  const char* op = "inverse_beta_decay";
  InverseBetaDecay decay;
  decay.neutrino_energy = elementwise(op, kinematic, neutrino);
  decay.jacobian = elementwise(op, kinematic, jacobian);
  decay.cross_section = elementwise(op, inputs, cross_section);
  return decay;
}

void detail::neutrino::add_inverse_beta_decay_op(Registry& registry) {
  std::vector<Op::Key> keys{{"energy", "that the positron deposits, E_e + m_e, in MeV"},
                            {"cosine", "of its angle to the neutrino"}};
  for (const Constant& constant : all_constants) keys.push_back({constant.key, constant.help});
  registry.add({"inverse_beta_decay",
                "Ports neutrino_energy, its jacobian, and cross_section per cosine in cm^2", keys,
                build});
}

}  // namespace knode
