#include <knode/arrays/formula.hpp>
#include <knode/neutrino/inverse_beta_decay.hpp>

#include <numbers>

namespace knode {
namespace {

struct Constant {
  const char *key, *symbol, *help;
  Operand IbdConstants::*member;
};

constexpr Constant all_constants[] = {
    {"electron_mass", "me", "in MeV (0.51099895)", &IbdConstants::electron_mass},
    {"proton_mass", "mp", "(938.27208816)", &IbdConstants::proton_mass},
    {"neutron_mass", "mn", "(939.5654205)", &IbdConstants::neutron_mass},
    {"neutron_lifetime", "tau", "in s (878.4)", &IbdConstants::neutron_lifetime},
    {"phase_space", "fps", "of the neutron's decay (1.71465)", &IbdConstants::phase_space},
    {"f", "f", "the vector coupling (1)", &IbdConstants::f},
    {"g", "g", "the axial coupling (1.2701)", &IbdConstants::g},
    {"f2", "f2", "weak magnetism (3.706)", &IbdConstants::f2}};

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
  std::map<std::string, Value> names{
      {"energy", energy}, {"c", cosine.in(graph)}, {"units", graph.constant(units)}};
  for (const Constant& constant : all_constants)
    names[constant.symbol] = (constants.*constant.member).in(graph);
  const auto let = [&](const char* name, const char* text) {
    return names[name] = formula(graph, text, names);
  };

  InverseBetaDecay decay;
  names["c"] = detail::arrays::guarded_formula(graph, "inverse_beta_decay", "c", "abs(c) <= 1",
                                               "the cosine is not between -1 and 1", names);
  let("Ee", "energy - me");
  let("v", "where(Ee > me, sqrt(1 - (me / Ee)^2), 0)");
  decay.neutrino_energy =
      let("Enu", "(Ee + (mn^2 - mp^2 - me^2) / (2 * mp)) / (1 - Ee / mp * (1 - v * c))");
  decay.jacobian =
      let("jacobian", "where(Ee > me, (mp + Enu * (1 - c / v)) / (mp - Ee * (1 - v * c)), 0)");

  // The positron's energy and speed at orders 0 and 1; below the threshold, the speeds are 0.
  let("gap", "mn - mp");
  let("E0", "Enu - gap");
  let("v0", "where((E0 > me) * (2 * Enu >= mn^2 / (mp - me) - mp + me), sqrt(1 - (me / E0)^2), 0)");
  let("E1", "E0 - (2 * E0 * Enu * (1 - v0 * c) + gap^2 - me^2) / (mn + mp)");
  let("v1", "where((v0 > 0) * (E1 > me), sqrt(1 - (me / E1)^2), 0)");
  let("recoil",
      "where(v1 > 0,"
      "  2 * g * (f + f2) * ((2 * E0 + gap) * (1 - v0 * c) - me^2 / E0)"
      "  + (f^2 + g^2) * (gap * (1 + v0 * c) + me^2 / E0)"
      "  + (Enu * (1 - c / v0) - gap) * (f^2 + 3 * g^2 + (f^2 - g^2) * v0 * c), 0)");
  decay.cross_section = let("sigma",
                            "units / (2 * fps * (f^2 + 3 * g^2) * me^5 * tau)"
                            "* ((f^2 + 3 * g^2 + (f^2 - g^2) * v1 * c) * v1 * E1^2"
                            "   - 2 * recoil * v0 * E0^2 / (mn + mp))");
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
