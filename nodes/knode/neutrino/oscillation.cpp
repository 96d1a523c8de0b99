#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/expression/functions.hpp>
#include <knode/neutrino/detail/paths.hpp>
#include <knode/neutrino/oscillation.hpp>

#include <algorithm>
#include <numbers>

namespace knode {
namespace {

using detail::require;

Index count_terms(std::string_view op, const Oscillation& oscillation) {
  const Index terms = oscillation.amplitudes.shape().size();
  require(terms > 0 && terms == oscillation.splittings.shape().size(), op, ": there are ", terms,
          " amplitudes for ", oscillation.splittings.shape().size(), " splittings");
  return terms;
}

const std::vector<Op::Key>& mixing_keys() {
  static const std::vector<Op::Key> keys{
      {"sin2_2theta12", "of three flavours"},
      {"sin2_2theta13", "likewise"},
      {"dm2_21", "in eV^2"},
      {"dm2_32", "in eV^2; negative for the inverted ordering"},
      {"amplitudes", "in place of those four: a list of a in P = 1 - sum a sin^2(1.267 dm2 L / E)"},
      {"splittings", "and a list of dm2"}};
  return keys;
}

Oscillation read_oscillation(const Arguments& a) {
  if (!a.has("amplitudes") && !a.has("splittings")) {
    return three_flavours(a.graph(), {a.value("sin2_2theta12"), a.value("sin2_2theta13"),
                                      a.value("dm2_21"), a.value("dm2_32")});
  }
  for (const Op::Key& key : std::span(mixing_keys()).first(4)) {
    if (a.has(key.name)) a[key.name].fail("'" + key.name + "' cannot go with 'amplitudes'");
  }
  const auto joined = [&](const char* key) {
    const std::vector<Value> items = a.values(key);
    if (items.empty()) a[key].fail(detail::text("'", key, "' needs at least one element"));
    return items.size() == 1 ? items[0] : concatenate(items);
  };
  return {joined("amplitudes"), joined("splittings")};
}

}  // namespace

Oscillation three_flavours(Graph& graph, const Mixing& mixing) {
  const auto scalar = [&](const char* name, const Operand& operand) {
    const Value value = operand.in(graph);
    require(value.shape().size() == 1, "three flavours: '", name,
            "' must be a scalar, not of shape ", value.shape());
    return graph.view(value, {});
  };
  // The terms are 31, 32 and 21; cos^2 and sin^2 of an angle are (1 +- cos of twice that) / 2.
  const auto [side, s12, s13] = Expression::inputs<3>();
  const Expression amplitude =
      where(side, s13 * (1 + side * sqrt(1 - s12)) / 2, s12 * pow(1 + sqrt(1 - s13), 2) / 4);
  const Value sides = graph.constant({1, -1, 0});
  const Expression dm21 = Expression::input(1), dm32 = Expression::input(2);
  return {elementwise("three_flavours",
                      {sides, scalar("sin2_2theta12", mixing.sin2_2theta12),
                       scalar("sin2_2theta13", mixing.sin2_2theta13)},
                      check(amplitude, (max(s12, s13) <= 1) & isfinite(amplitude),
                            "element {0}: a sin^2 is above 1")),
          elementwise("three_flavours",
                      {sides, scalar("dm2_21", mixing.dm2_21), scalar("dm2_32", mixing.dm2_32)},
                      not_equal(side, 0) * dm32 + (side >= 0) * dm21)};
}

Value survival_probability(const Oscillation& oscillation, const Operand& baseline,
                           const Operand& energy) {
  constexpr Index most = 16;
  const Index terms = count_terms("survival_probability", oscillation);
  require(terms <= most, "survival_probability: it takes at most ", most, " terms, not ", terms);
  Graph& graph = oscillation.amplitudes.graph();
  std::vector inputs{baseline.in(graph), energy.in(graph)};
  const auto input = [&](const Value& value) {
    inputs.push_back(value);
    return Expression::input(static_cast<int>(inputs.size()) - 1);
  };
  const Expression phase = Oscillation::phase_factor * Expression::input(0) / Expression::input(1);
  Expression probability = 1;
  for (Index t = 0; t < terms; ++t) {
    const auto element = [&](const Value& list) {
      return graph.view(slice(reshape(list, {-1}), {.start = t, .stop = t + 1}), {});
    };
    const Expression amplitude = input(element(oscillation.amplitudes));
    probability =
        probability - amplitude * pow(sin(input(element(oscillation.splittings)) * phase), 2);
  }
  return elementwise("survival_probability", inputs, probability);
}

Value oscillated_spectrum(const Oscillation& oscillation, const Value& baselines,
                          const Value& energies, const Value& flux, const Value& weights) {
  const char* op = "oscillated_spectrum";
  count_terms(op, oscillation);
  Graph& graph = baselines.graph();
  const Shape paths = baselines.shape().rank() > 0 ? baselines.shape() : Shape{1};
  const Shape mesh = energies.shape();
  const Index sources = paths[paths.rank() - 1];
  require(mesh.rank() > 0 && mesh.size() > 0 && paths.size() > 0, op,
          ": it needs baselines and an array of energies, not the shapes ", paths, " and ", mesh);
  require(flux.shape().squeezed() == mesh.squeezed() ||
              flux.shape().squeezed() == mesh.batched(sources).squeezed(),
          op, ": the flux must have the shape ", mesh, " or ", mesh.batched(sources), ", not ",
          flux.shape());

  Value each = weights ? weights : graph.constant(1.0);
  require(broadcast(op, paths, each.shape()).size() == paths.size(), op, ": weights of shape ",
          each.shape(), " are more than the baselines, of shape ", paths);
  if (each.shape().size() < paths.size())
    each = sum({each, graph.constant(HostArray::zeros(paths))});
  const Value turns = Oscillation::phase_factor / std::numbers::pi / energies;
  return graph.add({.op = op,
                    .inputs = {oscillation.amplitudes, oscillation.splittings,
                               graph.view(baselines, paths), each, turns, flux},
                    .outputs = {paths.with(paths.rank() - 1, mesh[mesh.rank() - 1])},
                    .forward = detail::neutrino::sum_paths,
                    .backward = detail::neutrino::sum_paths_backward,
                    .constant_inputs = {detail::neutrino::PathInputs::turns}});
}

void detail::neutrino::add_oscillation_ops(Registry& registry) {
  const auto with_mixing = [](std::vector<Op::Key> keys) {
    std::ranges::copy(mixing_keys(), std::back_inserter(keys));
    return keys;
  };
  registry.add({"survival_probability", "The probability that a neutrino keeps its flavour",
                with_mixing({{"baseline", "in m"}, {"energy", "in MeV; the two broadcast"}}),
                [](const Arguments& a) {
                  return survival_probability(read_oscillation(a), a.value("baseline"),
                                              a.value("energy"));
                }});
  registry.add({"oscillated_spectrum",
                "Flux times survival probability, summed over the sources and within the bins",
                with_mixing({{"baselines", "[detectors, sources], in m"},
                             {"energies", "[points in a bin, bins], in MeV"},
                             {"flux", "at those energies, for all sources or for each"},
                             {"weights", "for each baseline (1)"}}),
                [](const Arguments& a) {
                  return oscillated_spectrum(read_oscillation(a), a.value("baselines"),
                                             a.value("energies"), a.value("flux"),
                                             a.value_or("weights", 1));
                }});
}

}  // namespace knode
