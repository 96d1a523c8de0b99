// The fit of inputs/z_peak.yaml through the C++ API: a Breit-Wigner peak on an exponential.
//
// usage: knode-peak-fit FILE.h5 [OUT.h5]      FILE.h5 holds the dataset /mass, in GeV

#include <knode/core/runtime.hpp>
#include <knode/inference/fit.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>
#include <knode/nodes.hpp>

#include <iostream>

namespace {

knode::FitResult fit_peak(const char* file) {
  using namespace knode;
  Graph graph;
  const Value mass = graph.input("mass", io::read_dataset(file, "/mass"));
  const Value edges = graph.input("edges", linspace(60, 120, 61));
  const Value n_peak = graph.parameter("n_peak", {.value = 9000, .min = 0});
  const Value n_flat = graph.parameter("n_flat", {.value = 1000, .min = 0});
  graph.parameter("mean", {.value = 91, .min = 85, .max = 95});
  graph.parameter("width", 4);
  graph.parameter("slope", -0.03);

  bin_centers(edges).named("x");
  const Value peak = normalize(formula(graph, "1 / ((x - mean)^2 + width^2 / 4)"));
  const Value flat = normalize(formula(graph, "exp(slope * x)"));
  const Value expected = weighted_sum({peak, flat}, {n_peak, n_flat});
  graph.minimize(poisson(expected, histogram(mass, edges)));
  return fit(graph, {.minos = {"mean"}});
}

}  // namespace

int main(int argc, char** argv) try {
  const knode::Runtime runtime(argc, argv);
  if (argc != 2 && argc != 3) throw knode::InputError("usage: knode-peak-fit FILE.h5 [OUT.h5]");
  std::optional<knode::io::OutputFile> output;
  if (argc == 3) output.emplace(argv[2], std::vector<std::filesystem::path>{argv[1]});
  const knode::FitResult result = fit_peak(argv[1]);
  std::cout << result;
  if (output) {
    knode::io::write_fit(*output, result);
    output->commit();
  }
  if (!result.failure.empty()) throw knode::ComputeError(result.failure);
} catch (const std::exception& error) {
  std::cerr << "knode-peak-fit: " << error.what() << '\n';
  return dynamic_cast<const knode::InputError*>(&error) ? 2 : 1;
}
