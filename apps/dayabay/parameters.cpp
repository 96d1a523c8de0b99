#include "parameters.hpp"

#include <knode/core/detail/text.hpp>

namespace knode::dayabay {
namespace {

using detail::text;

class Declarations {
 public:
  Declarations(Graph& graph, const Release& release) : graph_(graph), release_(release) {}

  void add_oscillation(bool inverted) {
    const auto add = [&](const char* name, ParameterSettings settings, double min, double max) {
      settings.min = min;
      settings.max = max;
      graph_.parameter(name, settings);
    };
    add("sin2_2theta13", release_.parameter("survival_probability", {"SinSq2Theta13"}), 0, 1);
    ParameterSettings splitting = release_.parameter("survival_probability", {"DeltaMSq32"});
    if (inverted) splitting.value = -splitting.value;
    add("dm2_32", splitting, inverted ? -infinity : 0, inverted ? 0 : infinity);
    add("sin2_2theta12", release_.parameter("survival_probability_solar", {"SinSq2Theta12"}), 0, 1);
    add("dm2_21", release_.parameter("survival_probability_solar", {"DeltaMSq21"}), 0, infinity);
  }

  // The free shape absorbs the normalisation and the Huber-Mueller errors, so those are fixed in a
  // fit.
  void add_spectrum() {
    alike("spectrum_shape", release_.edges("reactor_antineutrino_spectrum_edges").shape(), {});
    graph_.parameter("normalization",
                     {.value = release_.number("detector_normalization", {"global_normalization"}),
                      .fixed = true});
    const ParameterSettings pull{.fixed = true, .sigma = 1};
    graph_.parameter("hm_correlated", pull);
    alike("hm_uncorrelated", release_.spectrum_errors("uncorr").y.shape(), pull);
  }

  void add_reactors() {
    const Index count = std::ssize(reactors), kinds = std::ssize(isotopes);
    each("energy_per_fission", {kinds}, [&](Index i) {
      return release_.parameter("reactor_energy_per_fission", {"energy_per_fission", isotopes[i]});
    });
    alike("power", {count, 1},
          release_.parameter("reactor_thermal_power_uncertainty", {"thermal_power_scale"}));
    const std::string file = "reactor_fission_fractions_scale", group = "fission_fractions_scale";
    each("fission_fraction", {count, kinds}, [&](Index i) {
      return release_.parameter(file, {group, isotopes[i % kinds]});
    });
    for (Index r = 0; r < count; ++r) {
      Names names;
      for (Index i = 0; i < kinds; ++i)
        names.push_back(text("fission_fraction[", r * kinds + i, "]"));
      graph_.parameters().correlate(names, release_.correlation(file, group, isotopes));
    }
    alike("nonequilibrium", {count, kinds - 1},
          release_.parameter("reactor_nonequilibrium_correction", {"nonequilibrium_scale"}));
    alike("spent_fuel", {count}, release_.parameter("reactor_snf", {"snf_scale"}));
  }

  void add_detectors() {
    const Shape shape{std::ssize(detectors), 1, 1};
    alike("iav_scale", shape,
          release_.parameter("detector_iav_offdiag_scale", {"iav_offdiag_scale_factor"}));
    alike("nonlinearity", {4}, release_.parameter("detector_lsnl", {"lsnl_scale_a"}));
    const std::string file = "detector_relative";
    const Names pair{"efficiency_factor", "energy_scale_factor"};
    alike("efficiency", shape, release_.parameter(file, {file, pair[0]}));
    alike("energy_scale", shape, release_.parameter(file, {file, pair[1]}));
    for (Index d = 0; d < shape[0]; ++d) {
      graph_.parameters().correlate({text("efficiency[", d, "]"), text("energy_scale[", d, "]")},
                                    release_.correlation(file, file, pair));
    }
    for (const std::string key : {"a_nonuniform", "b_stat", "c_noise"})
      graph_.parameter(text("resolution_", key[0]),
                       release_.parameter("detector_eres", {"eres", key}));
  }

  void add_backgrounds() {
    const Index count = std::ssize(periods);
    const auto where_live = [&](const char* name, auto settings) {
      each(name, {std::ssize(detectors), count, 1}, [&](Index i) {
        return is_live(i / count, i % count) ? settings(detectors[i / count], periods[i % count])
                                             : ParameterSettings{.fixed = true};
      });
    };
    where_live("accidentals", [&](const std::string&, const std::string&) {
      return release_.parameter("background_rate_scale_accidentals", {"accidentals"});
    });
    where_live("alpha_neutron", [&](const std::string& detector, const std::string& period) {
      return release_.parameter("background_rates_uncorrelated",
                                {"alpha_neutron", period, detector});
    });
    for (const char* kind : {"lithium_helium", "fast_neutrons"})
      alike(kind, {halls, count},
            release_.parameter("background_rate_uncertainty_scale_site", {kind}));
    graph_.parameter("amc", release_.parameter("background_rate_uncertainty_scale_amc", {"amc"}));
  }

 private:
  template <class Settings>
  void each(const std::string& name, const Shape& shape, Settings settings) {
    std::vector<ParameterSettings> elements(shape.size());
    for (Index i = 0; i < shape.size(); ++i) elements[i] = settings(i);
    graph_.parameter(name, shape, elements);
  }

  void alike(const std::string& name, const Shape& shape, const ParameterSettings& settings) {
    graph_.parameter(name, shape, std::vector(shape.size(), settings));
  }

  Graph& graph_;
  const Release& release_;
};

}  // namespace

void add_parameters(Graph& graph, const Release& release, const Analysis& analysis) {
  Declarations declarations(graph, release);
  declarations.add_oscillation(analysis.inverted_ordering);
  declarations.add_spectrum();
  declarations.add_reactors();
  declarations.add_detectors();
  declarations.add_backgrounds();
  if (analysis.systematics == Analysis::Systematics::pulls) return;
  for (const Parameter& parameter : graph.parameters()) {
    if (parameter.sigma) graph.parameters().fix(parameter.name);
  }
}

}  // namespace knode::dayabay
