#pragma once

#include <knode/inference/campaign.hpp>

#include <array>

namespace knode {

struct ImpactOptions : CampaignOptions {
  /// The name of the parameter of interest. By default it is the only free parameter without a
  /// constraint.
  std::string poi;
};

/// The pull of one nuisance parameter, and its impact on the parameter of interest.
struct Impact {
  std::string name;
  /// The value and the error at the best fit. The value of a blind parameter is shifted.
  double value = 0, error = 0;
  /// (value - center) / sigma and error / sigma. Both are NaN without a constraint, and the pull of
  /// a blind parameter is NaN too.
  double pull = 0, pull_error = 0;
  /// How far the parameter of interest moves if the nuisance parameter is held one step below and
  /// one step above its best value. The step is the constraint's sigma for `prefit`, and the fitted
  /// error for `postfit`. A step ends early at a limit. An impact is NaN if the parameter has no
  /// such sigma or error, or if the fit failed.
  std::array<double, 2> prefit{}, postfit{};
  bool blind = false;
};

struct ImpactResult {
  std::string poi;
  /// The best value and the error of the parameter of interest. The value is shifted if the
  /// parameter is blind.
  double value = 0, error = 0;
  bool blind = false;
  /// The impacts of all other free parameters, with the largest postfit impact first.
  std::vector<Impact> ranking;
  /// The reasons why the result may mislead.
  std::vector<std::string> warnings;
};

/// Ranks the nuisance parameters by their impacts. That takes one fit of the graph, and up to four
/// more fits for each nuisance parameter. Throws a ComputeError with the cause if the first fit
/// fails.
ImpactResult impacts(const Graph& graph, const ImpactOptions& options = {});

/// Writes the ranking as a table.
std::ostream& operator<<(std::ostream& stream, const ImpactResult& result);

}  // namespace knode
