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
  /// True if each period has its own spectra, which gives 546 bins instead of 208.
  bool separate_periods = false;
  bool inverted_ordering = false;
  /// If given, the prediction replaces the real data. It is made at the nominal values, except for
  /// the parameters in this map.
  std::optional<std::map<std::string, double>> asimov;
};

/// Fills the graph, and returns the names of its outputs: prediction, data, statistic and edges.
Names build(Graph& graph, const Release& release, const Analysis& analysis);

}  // namespace knode::dayabay
