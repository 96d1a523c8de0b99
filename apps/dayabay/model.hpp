#pragma once

// Daya Bay's prompt-energy spectra and their statistic. docs/dayabay.md lists the parameters.

#include "release.hpp"

#include <knode/graph/graph.hpp>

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

/// Fills the graph, and returns the names of its outputs: prediction, data, statistic and edges.
Names build(Graph& graph, const Release& release, const Analysis& analysis);

}  // namespace knode::dayabay
