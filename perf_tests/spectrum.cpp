// A reactor spectrum: 8 detectors, 6 reactors, 1200 energies in 240 bins, a response matrix and 16
// parameters, 14 of them constrained. The size is the number of points. One point goes from host to
// host, and changes every parameter; a batch stays on the device.

#include "workload.hpp"

#include <knode/core/runtime.hpp>
#include <knode/graph/device_evaluator.hpp>
#include <knode/nodes.hpp>

#include <memory>

namespace knode::perf {
namespace {

constexpr Index detectors = 8, reactors = 6, bins = 240, energies = 5 * bins, parameters = 16;

struct Spectrum {
  HostArray energy = linspace(1.8, 12, energies), flux = energy;
  HostArray baseline = uniform({detectors, reactors}, 350, 1950);
  HostArray smearing = uniform({bins, bins}, 0, 1.0 / 120);  ///< [true bin, seen bin]
  HostArray data;
  std::vector<double> truth = std::vector<double>(parameters, 1);
  Graph graph;

  Spectrum() {
    truth[0] = 0.085;
    truth[1] = 2.5e-3;
    for (Index e = 0; e < energies; ++e)
      flux[e] = 1e9 * std::exp(-0.5 * std::pow(energy[e] - 4, 2) / 2.25);
    data = naive_prediction(truth.data());
    for (Index i = 0; i < data.size(); ++i) data[i] = std::round(data[i]);

    const auto by_bin = [&](const HostArray& array) {
      return transpose(reshape(graph.constant(array), {bins, -1}));
    };
    const Value lengths = graph.input("L", baseline);
    const Value amplitude = graph.parameter("amplitude", truth[0]);
    const Value dm2 = graph.parameter("dm2", truth[1]);
    const ParameterSettings unit{.value = 1, .sigma = 0.01};
    graph.parameter("power", {reactors}, std::vector(reactors, unit));
    graph.parameter("efficiency", {detectors, 1}, std::vector(detectors, unit));
    // The workload rounds the factor of the phase.
    const Value stretched = product({lengths, graph.constant(1.267 / Oscillation::phase_factor)});
    const Value binned =
        oscillated_spectrum({amplitude, dm2}, stretched, by_bin(energy), by_bin(flux),
                            formula(graph, "efficiency * power / L^2"));
    const Value mu = matrix_product({binned, graph.constant(smearing)});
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

HostArray points_near(const std::vector<double>& truth, Index batch) {
  HostArray points = uniform({batch, parameters}, 0.98, 1.02);
  for (Index i = 0; i < points.size(); ++i) points[i] *= truth[i % parameters];
  return points;
}

struct OnePoint : Spectrum {
  Evaluator evaluator;
  bool gradient;
  /// They alternate, since a repeated point would cost nothing.
  HostArray points[2] = {points_near(truth, 1), points_near(truth, 1)};
  int turn = 0;

  explicit OnePoint(bool gradient) : evaluator(graph, {.gradient = gradient}), gradient(gradient) {
    verify_last_point(run(), points[1]);
  }

  const Evaluation& run() {
    evaluator.set_points(points[turn ^= 1].values());
    return gradient ? evaluator.gradient() : evaluator.objective();
  }
};

struct ManyPoints : Spectrum {
  DeviceEvaluator evaluator;
  Index batch;
  detail::Buffer points, values, gradients;

  ManyPoints(Index batch, bool gradient)
      : evaluator(graph, graph.parameters().free(), {.batch = batch, .gradient = gradient}),
        batch(batch),
        values("knode::perf::values", batch) {
    const HostArray at = points_near(truth, batch);
    points = detail::uploaded("knode::perf::points", default_space(), at.values());
    if (gradient) gradients = detail::Buffer("knode::perf::gradients", at.size());
    run();
    const auto download = [](const detail::Buffer& buffer) {
      std::vector<double> all(buffer.size());
      detail::copy_to_host(default_space(), all.data(), buffer.data(), std::span(all).size_bytes());
      return all;
    };
    verify_last_point({download(values), download(gradients)}, at);
  }

  void run() {
    evaluator.evaluate({points.data(), {parameters}, batch}, {values.data(), {}, batch},
                       {gradients.data(), {parameters}, batch});
    fence(default_space());
  }
};

Call spectrum(Index batch, bool gradient) {
  if (batch == 1) return [model = std::make_shared<OnePoint>(gradient)] { model->run(); };
  return [model = std::make_shared<ManyPoints>(batch, gradient)] { model->run(); };
}

}  // namespace

Workloads spectra() {
  return {{"spectrum_value", [](Index batch) { return spectrum(batch, false); }},
          {"spectrum_gradient", [](Index batch) { return spectrum(batch, true); }}};
}

}  // namespace knode::perf
