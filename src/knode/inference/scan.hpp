#pragma once

#include <knode/inference/campaign.hpp>

namespace knode {

/// One axis of a grid. The last axis varies fastest. The values of a blind parameter are shifted
/// ones, as a fit reports them.
struct GridAxis {
  std::string parameter;
  std::vector<double> values;
};

using Grid = std::vector<GridAxis>;

struct ScanOptions : CampaignOptions {
  /// Whether to minimise over the other free parameters, or to keep their values.
  bool profile = false;
};

struct ScanResult {
  Grid grid;
  /// With an axis for each of the grid's; NaN where the point is invalid or its fit failed.
  HostArray objective;
  Index failed = 0;
  /// Of a profile: the fitted and the scanned parameters, and their values along a further axis.
  std::vector<std::string> names;
  HostArray values;
  /// Why the result may mislead: see warnings.hpp.
  std::vector<std::string> warnings;
  /// For each axis, whether its parameter is blind.
  std::vector<bool> blind;
  /// Whether there are weighted events, so that a rise of 1 is not one standard deviation.
  bool weighted = false;
  /// For each of `names`, whether the parameter is blind, so that its `values` are shifted.
  std::vector<bool> values_blind;
};

/// Writes a table of the points, or of the lowest one if there are more than 200.
std::ostream& operator<<(std::ostream& stream, const ScanResult& result);

ScanResult scan(const Graph& graph, const Grid& grid, const ScanOptions& options = {});

namespace detail::inference {
/// The place of the least value that is not NaN, if there is one.
Index lowest_point(std::span<const double> values);
}  // namespace detail::inference

}  // namespace knode
