#include "model.hpp"

#include "parameters.hpp"
#include "spline.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/nodes.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace knode::dayabay {
namespace {

constexpr double mev_per_second_per_gigawatt = 6.241509074460763e21;

template <class Function>
HostArray tabulate(const Shape& shape, Function function) {
  HostArray array = HostArray::zeros(shape);
  for (Index i = 0; i < shape.size(); ++i) array[i] = function(i);
  return array;
}

// Names the value, and the nodes that have been added for it.
Value stage(const std::string& name, const Value& value) {
  value.graph().label_nodes(0, name, "");
  return value.named(name);
}

// The release gives E_seen / E from 1 MeV up. As in the official model, E_seen is refined fourfold
// by a spline, and continued as a straight line to 0.5 and to 12.1 MeV.
Curves nonlinearity_curves(const Release& release) {
  const Curves ratios = release.curves("detector_lsnl_curves", "",
                                       {"nominal", "pull0", "pull1", "pull2", "pull3"}, "f");
  const Index coarse = ratios.x.size();
  const std::vector<double> fine =
      linspace(ratios.x[0], ratios.x[coarse - 1], 4 * coarse - 3).values();
  const double low = std::min(0.5, fine.front() / 2), high = std::max(12.1, fine.back() + 0.1);
  std::vector<double> x{low}, y;
  x.insert(x.end(), fine.begin(), fine.end());
  x.push_back(high);
  for (Index k = 0; k < ratios.y.shape()[0]; ++k) {
    const HostArray seen =
        tabulate({coarse}, [&](Index i) { return ratios.x[i] * ratios.y[k * coarse + i]; });
    const std::vector<double> inner = cubic_spline(ratios.x.values(), seen.values(), fine);
    const auto line = [&](std::size_t i, double at) {
      return std::lerp(inner[i], inner[i + 1], (at - fine[i]) / (fine[i + 1] - fine[i]));
    };
    y.push_back(line(0, low));
    y.insert(y.end(), inner.begin(), inner.end());
    y.push_back(line(fine.size() - 2, high));
  }
  return {x, {{ratios.y.shape()[0], std::ssize(x)}, y}};
}

// Builds the spectra, which have the shape [detector, period, bin]. If the periods are summed, that
// sum is taken first.
class Spectra {
 public:
  Spectra(Graph& graph, const Release& release, bool separate_periods)
      : graph_(graph),
        release_(release),
        exposure_(release.exposure()),
        separate_(separate_periods),
        fine_(graph.input("fine_edges", release.fine_edges())),
        edges_(graph.input("edges", release.edges("final_erec_bin_edges"))) {}

  Value prediction() {
    const Value seen = stage("signal", rebin(respond(deposited()), fine_, edges_));
    return live_bins(let("normalization * efficiency * seen + background",
                         {{"seen", seen}, {"background", backgrounds()}}));
  }

  Value data() {
    return live_bins(by_period(rebin(
        graph_.constant(release_.histograms("ibd_spectra", "ibd_spectrum_")), fine_, edges_)));
  }

 private:
  static constexpr Index points = 15;  ///< the number of the mesh's points in each bin

  Value let(std::string_view text, const std::map<std::string, Value>& names = {}) {
    return formula(graph_, text, names);
  }

  Value by_period(const Value& array) const {
    return separate_ ? array : graph_.view(sum_axis(array, 1), array.shape().with(1, 1));
  }

  Value live_bins(const Value& spectra) {
    if (!separate_) return reshape(spectra, {-1});
    const Index count = std::ssize(periods), all = std::ssize(detectors) * count;
    std::vector<Index> live;
    for (Index i = 0; i < all; ++i) {
      if (is_live(i / count, i % count)) live.push_back(i);
    }
    const HostArray choice =
        tabulate({std::ssize(live), all}, [&](Index i) { return live[i / all] == i % all; });
    return reshape(matrix_product({graph_.constant(choice), reshape(spectra, {all, -1})}), {-1});
  }

  Value at_energies(const Curves& curves, const Interpolation& how) {
    return interpolate(graph_.constant(curves.x), graph_.constant(curves.y), energies_, how);
  }

  HostArray by_isotope(const std::string& file, const std::string& key) const {
    return tabulate({std::ssize(isotopes)}, [&](Index i) {
      return release_.number(file, {key, isotopes[i]});
    });
  }

  // Adds the mesh, and returns the cross section times the quadrature weight at each of its points,
  // in the shape [point in a bin, bin].
  Value add_mesh() {
    const auto pdg = [&](const char* key) { return release_.number("pdg2024", {key}); };
    const auto coupling = [&](const char* key) { return release_.number("ibd_constants", {key}); };
    const Mesh mesh = gauss_legendre(graph_.constant({-1.0, 1.0}), 3, fine_, points / 3);
    const InverseBetaDecay decay = inverse_beta_decay(
        mesh.y, mesh.x,
        {pdg("ElectronMass"), pdg("ProtonMass"), pdg("NeutronMass"), pdg("NeutronLifeTime"),
         coupling("PhaseSpaceFactor"), coupling("f"), coupling("g"), coupling("f2")});
    energies_ = stage("neutrino_energy", reshape(decay.neutrino_energy, {points, -1}));
    return reshape(product({mesh.weights, decay.jacobian, decay.cross_section}), {points, -1});
  }

  // Returns the interactions of one proton for each MeV of a reactor's heat, if the antineutrinos
  // are spread over 1 cm^2. The shape is [reactor, point, bin].
  Value reactor_flux(const Value& per_fission, const HostArray& fractions) {
    const Value shares =
        let("abs(nominal * fission_fraction)", {{"nominal", graph_.constant(fractions)}});
    const Value heat = reshape(matrix_product({shares, graph_["energy_per_fission"]}), {-1, 1});
    const Value fissions = stage(
        "fissions_per_mev", let("power * shares / heat", {{"shares", shares}, {"heat", heat}}));
    const auto mixed = [&](const Value& amounts, const Value& factors) {
      const Value spectra = reshape(product({per_fission, factors}), {std::ssize(isotopes), -1});
      return reshape(matrix_product({amounts, spectra}), {std::ssize(reactors), points, -1});
    };

    const Curves own = release_.spectrum_errors("uncorr"),
                 common = release_.spectrum_errors("corr");
    const Value errors =
        let("(1 + hm_uncorrelated * own) * (1 + hm_correlated * common)",
            {{"own", graph_.constant(own.y)}, {"common", graph_.constant(common.y)}});
    const Value main = mixed(fissions, interpolate(graph_.constant(own.x), errors, energies_));
    const Value knots = graph_.constant(release_.edges("reactor_antineutrino_spectrum_edges"));
    const Value shape = exp(interpolate(knots, graph_["spectrum_shape"], energies_));

    // U238 has no such correction: it takes U235's curve, with the weight 0.
    const Curves slow =
        release_.curves("nonequilibrium_correction", "", {"U235", "U235", "Pu239", "Pu241"}, "C");
    const Value places = graph_.constant({{3, 4}, {1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}});
    const Value late =
        mixed(product({fissions, matrix_product({graph_["nonequilibrium"], places})}),
              at_energies(slow, {.outside = Interpolation::Outside::constant}));
    return stage("reactor_flux", sum({product({main, shape}), late}));
  }

  // Returns the spectra of the energy that the positron deposits.
  Value deposited() {
    const Value interactions = add_mesh();
    const Curves huber_mueller =
        release_.curves("reactor_antineutrino_spectra_hm", "", isotopes, "N_density");
    const Value per_fission =
        product({interactions, at_energies(huber_mueller, {Interpolation::Method::exponential})});
    const HostArray fractions = by_isotope("reactor_fission_fractions", "fission_fractions");
    const auto mean = [&](const HostArray& values) {
      return std::inner_product(fractions.data(), fractions.data() + fractions.size(),
                                values.data(), 0.0);
    };
    const double heat = mean(by_isotope("reactor_energy_per_fission", "energy_per_fission"));
    const double yield =
        mean(by_isotope("antineutrinos_per_fission_huber_mueller", "antineutrinos_per_fission"));

    const Index count = std::ssize(reactors), each = std::ssize(periods) * count;
    const Shape paths = exposure_.antineutrinos.shape();
    const HostArray lengths = tabulate(paths, [&](Index i) {
      return release_.number("baselines", {"baseline", detectors[i / each], reactors[i % count]});
    });
    const auto weights = [&](auto amount) {
      return by_period(graph_.constant(tabulate(paths, [&](Index i) {
        const double protons =
            release_.number("detector_n_protons_nominal", {"n_protons_nominal_ad"}) *
            release_.number("detector_n_protons_correction",
                            {"n_protons_correction", detectors[i / each]});
        const double sphere = 4 * std::numbers::pi * 1e4 * lengths[i] * lengths[i];  // cm^2
        return amount(i) * protons * release_.number("detector_efficiency", {"efficiency"}) /
               sphere;
      })));
    };
    const Value baselines =
        slice(graph_.constant(lengths), {.stop = separate_ ? paths[1] : 1, .axis = 1});
    const Oscillation oscillation = three_flavours(
        graph_,
        {graph_["sin2_2theta12"], graph_["sin2_2theta13"], graph_["dm2_21"], graph_["dm2_32"]});
    const Value from_cores = oscillated_spectrum(
        oscillation, baselines, energies_, reactor_flux(per_fission, fractions),
        weights([&](Index i) { return exposure_.antineutrinos[i] * heat / yield; }));

    // Spent fuel follows the nominal power. It is 0 above its table, and an antineutrino has more
    // energy than its positron deposits, so the first bins hold all of it.
    const Curves spent = release_.curves("snf_correction", "", reactors, "C");
    const std::vector<double>& edges = release_.fine_edges().values();
    const Index bins =
        std::lower_bound(edges.begin() + 1, edges.end() - 1, spent.x.values().back()) -
        edges.begin();
    const double fissions =
        release_.number("reactor_thermal_power_nominal", {"nominal_thermal_power"}) *
        mev_per_second_per_gigawatt / heat;
    const Value nominal =
        matrix_product({graph_.constant(fractions), reshape(per_fission, {fractions.size(), -1})});
    const Value flux = product({reshape(nominal, {points, -1}),
                                at_energies(spent, {.outside = Interpolation::Outside::constant})});
    const Slice first{.stop = bins, .axis = -1};
    const Value from_pools = oscillated_spectrum(
        oscillation, baselines, slice(energies_, first), slice(flux, first),
        product({graph_["spent_fuel"],
                 weights([&](Index i) { return exposure_.seconds[i / count] * fissions; })}));
    return stage("deposited",
                 sum({from_cores, rebin(from_pools, slice(fine_, {.stop = bins + 1}), fine_)}));
  }

  // Applies the energy loss in the inner acrylic vessel. Each detector scales the elements off the
  // matrix's diagonal, and normalises the matrix again. This is done without a matrix for each
  // detector.
  Value leak(const Value& spectra) {
    const HostArray matrix = release_.iav_matrix();
    const Index n = matrix.shape()[0];
    const Value kept = graph_.constant(tabulate({n}, [&](Index i) { return matrix[i * (n + 1)]; }));
    const Value moves = graph_.constant(
        tabulate({n, n}, [&](Index i) { return i / n == i % n ? 0 : matrix[i % n * n + i / n]; }));
    const Value scaled = let("where(kept + lost > 0, events / (kept + iav_scale * lost), 0)",
                             {{"events", spectra}, {"kept", kept}, {"lost", sum_axis(moves, 1)}});
    return let("kept * scaled + iav_scale * moved",
               {{"kept", kept}, {"scaled", scaled}, {"moved", energy_resolution(scaled, moves)}});
  }

  Value respond(const Value& spectra) {
    const Curves curves = nonlinearity_curves(release_);
    const Index knots = curves.x.size();
    const HostArray nominal = tabulate({knots}, [&](Index i) { return curves.y[i]; });
    const HostArray pulls =
        tabulate({4, knots}, [&](Index i) { return curves.y[knots + i] - nominal[i % knots]; });
    const Value scintillating = stage("scintillating", leak(spectra));
    const Value curve = sum({graph_.constant(nominal),
                             matrix_product({graph_["nonlinearity"], graph_.constant(pulls)})});
    const Value visible =
        stage("visible", energy_scale(scintillating, fine_, graph_["energy_scale"],
                                      graph_.constant(curves.x), curve));
    const Value sigma = calorimeter_sigma(fine_, graph_["resolution_a"], graph_["resolution_b"],
                                          graph_["resolution_c"]);
    return stage("reconstructed",
                 energy_resolution(visible, resolution_matrix(fine_, sigma, Smearing::centers)));
  }

  // Returns a background's spectra, with count(i) events for the pair i of a detector and a period.
  template <class Count>
  Value background(const std::string& kind, Count count) {
    HostArray spectra = release_.histograms("background_spectra", "spectrum_shape_" + kind + "_");
    const Index bins = spectra.shape()[2];
    for (Index i = 0; i * bins < spectra.size(); ++i) {
      const std::span row(&spectra[i * bins], bins);
      const double total = std::reduce(row.begin(), row.end());
      for (double& content : row) content = total > 0 ? content * count(i) / total : 0;
    }
    return rebin(graph_.constant(spectra), fine_, edges_);
  }

  // As in the official model, a rate's absolute error, in events a day, acts as a relative one.
  Value correlated_background(const std::string& kind, const Value& pulls) {
    const Index count = std::ssize(periods);
    const auto rate = [&](Index i) {
      if (!is_live(i / count, i % count)) return ParameterSettings();
      return release_.parameter("background_rates_correlated",
                                {kind, periods[i % count], detectors[i / count]});
    };
    const Shape shape{std::ssize(detectors), count, 1};
    return let("(1 + error * pulls) * nominal",
               {{"error", graph_.constant(
                              tabulate(shape, [&](Index i) { return rate(i).sigma.value_or(0); }))},
                {"pulls", pulls},
                {"nominal", background(kind, [&](Index i) { return rate(i).value * days(i); })}});
  }

  double days(Index i) const { return exposure_.seconds[i] / seconds_per_day; }

  Value backgrounds() {
    // The first digit of a detector's name is its hall.
    const Value hall = graph_.constant(tabulate({std::ssize(detectors), halls}, [](Index i) {
      return detectors[i / halls][2] - '1' == i % halls;
    }));
    const auto by_hall = [&](const std::string& kind) {
      return correlated_background(
          kind, reshape(matrix_product({hall, graph_[kind]}), {-1, std::ssize(periods), 1}));
    };
    return stage(
        "background",
        by_period(
            let("accidentals * random + alpha_neutron * per_rate + lithium + neutrons + source",
                {{"random",
                  background("accidentals", [&](Index i) { return exposure_.accidentals[i]; })},
                 {"per_rate", background("alpha_neutron", [&](Index i) { return days(i); })},
                 {"lithium", by_hall("lithium_helium")},
                 {"neutrons", by_hall("fast_neutrons")},
                 {"source", correlated_background("amc", graph_["amc"])}})));
  }

  Graph& graph_;
  const Release& release_;
  Exposure exposure_;
  bool separate_;
  Value fine_, edges_, energies_;
};

Value add_statistic(const Value& mu, const Value& n, const Analysis& analysis) {
  if (analysis.statistic == Analysis::Statistic::poisson) return poisson(mu, n, PoissonForm::ratio);
  if (analysis.systematics != Analysis::Systematics::covariance) return chi2(mu, n, Variance::cnp);
  Names constrained;
  for (const Parameter& parameter : mu.graph().parameters()) {
    if (parameter.sigma) constrained.push_back(parameter.name);
  }
  return chi2_with_covariance(mu, n, stage("covariance", covariance(jacobian(mu, constrained))),
                              Variance::cnp);
}

}  // namespace

Names build(Graph& graph, const Release& release, const Analysis& analysis) {
  detail::require(analysis.statistic != Analysis::Statistic::poisson ||
                      analysis.systematics != Analysis::Systematics::covariance,
                  "the Poisson statistic has no covariance form");
  add_parameters(graph, release, analysis);
  Spectra spectra(graph, release, analysis.separate_periods);
  const Value mu = stage("prediction", spectra.prediction());
  const Value n =
      stage("data", analysis.asimov ? graph.freeze({mu}, *analysis.asimov)[0] : spectra.data());
  graph.minimize(stage("statistic", add_statistic(mu, n, analysis)));
  return {"prediction", "data", "statistic", "edges"};
}

}  // namespace knode::dayabay
