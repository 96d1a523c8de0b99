// A reactor spectrum: 8 detectors, 6 reactors, 1200 energies in 240 bins, a response matrix and 16
// parameters, 14 of them constrained. A call is host to host, and changes every parameter. The
// size is the number of points in the batch.

#include "workload.hpp"

#include <knode/graph/evaluator.hpp>
#include <knode/nodes.hpp>

#include <memory>

namespace knode::perf {
namespace {

constexpr Index detectors = 8, reactors = 6, bins = 240, energies = 5 * bins, parameters = 16;

struct Spectrum {
  HostArray energy = linspace(1.8, 12, energies), flux = energy;
  HostArray baseline = uniform({detectors, reactors, 1}, 350, 1950);
  HostArray smearing = uniform({bins, bins}, 0, 1.0 / 120);  ///< [true bin, seen bin]
  HostArray data;
  std::vector<double> truth = std::vector<double>(parameters, 1);
  Graph graph;
  std::optional<Evaluator> evaluator;
  int turn = 0;  ///< two sets of points alternate, since a repeated one would cost nothing

  Spectrum() {
    truth[0] = 0.085;
    truth[1] = 2.5e-3;
    for (Index e = 0; e < energies; ++e)
      flux[e] = 1e9 * std::exp(-0.5 * std::pow(energy[e] - 4, 2) / 2.25);
    data = naive_prediction(truth.data());
    for (Index i = 0; i < data.size(); ++i) data[i] = std::round(data[i]);

    graph.input("E", energy);
    graph.input("L", baseline);
    graph.input("flux", flux);
    graph.parameter("amplitude", truth[0]);
    graph.parameter("dm2", truth[1]);
    const ParameterSettings unit{.value = 1, .sigma = 0.01};
    graph.parameter("power", {reactors, 1}, std::vector(reactors, unit));
    const Value efficiency =
        graph.parameter("efficiency", {detectors, 1}, std::vector(detectors, unit));
    const Value rate =
        formula(graph, "(1 - amplitude * sin(1.267 * dm2 * L / E)^2) * (power / L^2) * flux");
    const Value binned = sum_axis(reshape(sum_axis(rate, 1), {detectors, bins, -1}), 2);
    const Value mu = product({efficiency, matrix_product({binned, graph.constant(smearing)})});
    graph.minimize(poisson(mu, graph.constant(data), PoissonForm::ratio));
  }

  HostArray naive_prediction(const double* p) const {
    HostArray mu = HostArray::zeros({detectors, bins});
    for (Index d = 0; d < detectors; ++d) {
      for (Index e = 0; e < energies; ++e) {
        double rate = 0;
        for (Index r = 0; r < reactors; ++r) {
          const double l = baseline[d * reactors + r];
          rate +=
              (1 - p[0] * std::pow(std::sin(1.267 * p[1] * l / energy[e]), 2)) * p[2 + r] / (l * l);
        }
        for (Index b = 0; b < bins; ++b)
          mu[d * bins + b] += p[8 + d] * rate * flux[e] * smearing[e / 5 * bins + b];
      }
    }
    return mu;
  }

  double naive_statistic(const std::vector<double>& p) const {
    const HostArray mu = naive_prediction(p.data());
    double sum = 0;
    for (Index i = 0; i < mu.size(); ++i)
      sum += 2 * (mu[i] - data[i] + data[i] * std::log(data[i] / mu[i]));
    for (Index k = 2; k < parameters; ++k) sum += std::pow((p[k] - 1) / 0.01, 2);
    return sum;
  }

  void verify_last_point(const Evaluation& result, const HostArray& points) const {
    const std::vector<double> p(points.values().end() - parameters, points.values().end());
    verify(result.objective.back(), naive_statistic(p), 1e-9);
    for (Index k = 0; k < parameters && !result.gradient.empty(); ++k) {
      std::vector<double> above = p, below = p;
      above[k] *= 1 + 1e-4;
      below[k] *= 1 - 1e-4;
      verify(result.gradient[points.size() - parameters + k],
             (naive_statistic(above) - naive_statistic(below)) / (above[k] - below[k]), 1e-3);
    }
  }
};

Call spectrum(Index batch, bool gradient) {
  const auto model = std::make_shared<Spectrum>();
  model->evaluator.emplace(model->graph, EvaluatorOptions{.batch = batch, .gradient = gradient});
  std::array<HostArray, 2> points;
  for (HostArray& each : points) {
    each = uniform({batch, parameters}, 0.98, 1.02);
    for (Index i = 0; i < each.size(); ++i) each[i] *= model->truth[i % parameters];
  }
  const auto evaluate = [=](const HostArray& at) -> const Evaluation& {
    model->evaluator->set_points(at.values());
    return gradient ? model->evaluator->gradient() : model->evaluator->objective();
  };
  model->verify_last_point(evaluate(points[0]), points[0]);
  return [=] { evaluate(points[model->turn ^= 1]); };
}

}  // namespace

Workloads spectra() {
  return {{"spectrum_value", [](Index batch) { return spectrum(batch, false); }},
          {"spectrum_gradient", [](Index batch) { return spectrum(batch, true); }}};
}

}  // namespace knode::perf
