#pragma once

// Daya Bay's prompt-energy spectra and their statistic. docs/dayabay.md lists the parameters.

#include "release.hpp"

#include <knode/graph/graph.hpp>
#include <knode/inference/minimizer.hpp>

namespace knode::dayabay {

struct Analysis {
  enum class Statistic { cnp, poisson };
  enum class Systematics { pulls, covariance, none };

  Statistic statistic = Statistic::cnp;
  Systematics systematics = Systematics::pulls;
  /// 546 bins rather than 208.
  bool separate_periods = false;
  bool inverted_ordering = false;
  /// In place of the real data, the prediction at the nominal values and at these.
  std::optional<std::map<std::string, double>> asimov;
};

/// An edge that the energy scale moves across another puts a small kink into the objective. So the
/// Hessian is taken over many of them, and the search ends at 0.01 sigma.
inline constexpr MinimizerOptions minimizer_options{.tolerance = 1e-4, .hessian_step = 0.3};

/// Fills the graph, and returns the names of its outputs: prediction, data, statistic and edges.
Names build(Graph& graph, const Release& release, const Analysis& analysis);

}  // namespace knode::dayabay
