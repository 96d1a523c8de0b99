// Daya Bay's model, from the release in the folder KNODE_DAYABAY_DATA. The size is the number of
// bins, 208 or 546, or the number of toys. Fits and toys include the allocation and the upload.

#include "dayabay/model.hpp"
#include "workload.hpp"

#include <knode/inference/fit.hpp>
#include <knode/inference/toys.hpp>

#include <cstdlib>

namespace knode::perf {
namespace {

using dayabay::Analysis;

std::shared_ptr<Graph> model(Index bins, Analysis::Systematics systematics = {}) {
  const char* folder = std::getenv("KNODE_DAYABAY_DATA");
  detail::require(folder != nullptr,
                  "set KNODE_DAYABAY_DATA to the folder of scripts/dayabay-data");
  detail::require(bins == 208 || bins == 546, "the size must be 208 or 546 bins");
  auto graph = std::make_shared<Graph>();
  build(*graph, dayabay::Release(folder),
        {.systematics = systematics, .separate_periods = bins == 546});
  return graph;
}

Call chi2_after_angle(Index bins) {
  const auto graph = model(bins);
  const auto evaluator = std::make_shared<Evaluator>(*graph);
  const auto at = [graph, evaluator](double angle) {
    evaluator->set("sin2_2theta13", angle);
    return evaluator->objective().objective[0];
  };
  const double first = at(0.08);
  at(0.09);
  verify(at(0.08), first);
  return [at, turn = 0]() mutable { at(++turn % 2 == 0 ? 0.08 : 0.09); };
}

// The covariance is computed once, before the timing, as it is for the peer.
Call whole_fit(Index bins, Analysis::Systematics systematics) {
  return [graph = model(bins, systematics)] {
    const FitResult result = fit(*graph);
    verify(result.error("sin2_2theta13"), 0.0024, 0.15);  // the published results
    verify(result.value("sin2_2theta13"), 0.0851, 0.01);
    verify(result.value("dm2_32"), 2.466e-3, 0.01);
  };
}

Call toy_fits(Index count, bool errors) {
  return [=, graph = model(208)] {
    const ToyResult result = toys(*graph, {{}, 1, count, {}, errors});
    verify(static_cast<double>(result.failed()), 0);
    verify(result.spread(0).mean, result.truth[0], 0.15 / std::sqrt(static_cast<double>(count)));
  };
}

}  // namespace

Workloads daya_bay() {
  using Systematics = Analysis::Systematics;
  return {{"dayabay_chi2", chi2_after_angle},
          {"dayabay_fit", [](Index bins) { return whole_fit(bins, Systematics::pulls); }},
          {"dayabay_covariance_fit",
           [](Index bins) { return whole_fit(bins, Systematics::covariance); }},
          {"dayabay_toys", [](Index count) { return toy_fits(count, true); }},
          {"dayabay_toys_no_errors", [](Index count) { return toy_fits(count, false); }}};
}

}  // namespace knode::perf
