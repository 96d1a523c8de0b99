#pragma once

#include <knode/graph/toy_kind.hpp>
#include <knode/inference/campaign.hpp>

#include <map>

namespace knode {

struct ToyOptions : CampaignOptions {
  /// The data of a toy depend only on this seed, on the model and on the toy's number.
  std::uint64_t seed = 0;
  Index count = 1000;
  ToyKind kind = ToyKind::natural;
  /// Whether each fit computes its errors, which takes one more gradient for each parameter.
  bool errors = true;
  /// Whether the result keeps each toy's data.
  bool save_data = false;

  // The remaining options change the fits of `toys` but not the data, so that two runs can be
  // compared toy by toy.
  /// Values that the fits use in place of the truth. Such a value replaces the value of a fixed
  /// parameter, or the start of a free one.
  std::map<std::string, double> fit_at;
  /// The parameters, or arrays of them, that are fixed or free in the fits only.
  std::vector<std::string> fit_fixed, fit_free;
};

/// The data of toys. Each array has the toys along its first axes.
struct ToyData {
  /// The key is the name of the statistic, or else the name of its op. Arrays that would share a
  /// name are numbered, as "nll.0" and "nll.1" are for the two observables of an unbinned
  /// likelihood.
  std::map<std::string, HostArray> arrays;
  /// The parameters whose constraints were drawn, and their drawn centres along the last axis. The
  /// centres of a blind parameter are differences from the truth.
  std::vector<std::string> constrained;
  HostArray centers;
};

struct ToyResult {
  /// The parameters that are free in the fits, and the values that the toys were drawn at.
  std::vector<std::string> names;
  std::vector<double> truth;
  /// These have the shape [toy, parameter]. A toy's errors are NaN unless they were measured and
  /// its fit converged.
  HostArray values, errors;
  std::vector<double> minimum;
  std::vector<bool> converged;
  /// The reasons why the result may mislead. See warnings.hpp.
  std::vector<std::string> warnings;
  /// For each parameter, whether it is blind. The values of a blind parameter are differences from
  /// the truth, and its truth is given as 0. A shifted truth would reveal the offset, because the
  /// declared truth is known.
  std::vector<bool> blind;
  /// The data of the toys. It is empty without ToyOptions::save_data.
  ToyData data;

  /// Returns the number of toys whose fit did not converge.
  Index failed() const;

  struct Spread {
    Index count = 0;
    double mean = 0, width = 0;
  };
  /// Returns the mean and the standard deviation of a parameter's values, over the fits that
  /// converged.
  Spread spread(Index parameter) const;
  /// Returns the same for the parameter's pulls, which are (value - truth) / error.
  Spread pulls(Index parameter) const;
};

/// Writes a table of the means and spreads, and of the pulls if there are errors.
std::ostream& operator<<(std::ostream& stream, const ToyResult& result);

/// Draws pseudo-experiments at the graph's parameter values and fits them, all on the device. A toy
/// has new data for each poisson, chi2 and unbinned_nll in the objective. The centre of each free
/// parameter's constraint is drawn too, around that parameter's value.
ToyResult toys(const Graph& graph, const ToyOptions& options);

}  // namespace knode
