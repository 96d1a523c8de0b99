#pragma once

#include <knode/inference/campaign.hpp>

namespace knode {

/// One axis of a grid. The values of a blind parameter are shifted values, as a fit reports them.
struct GridAxis {
  std::string parameter;
  std::vector<double> values;
};

/// The points of a grid are numbered in row-major order, so that the last axis varies fastest.
using Grid = std::vector<GridAxis>;

struct ScanOptions : CampaignOptions {
  /// Whether to minimise over the other free parameters, or to keep their values.
  bool profile = false;
};

struct ScanResult {
  Grid grid;
  /// The objective, with an axis for each axis of the grid. It is NaN where the point is invalid or
  /// its fit failed.
  HostArray objective;
  Index failed = 0;  ///< the number of those NaNs
  /// For a profile, the names of the fitted and the scanned parameters, and their values at each
  /// point of the grid, along an extra last axis.
  std::vector<std::string> names;
  HostArray values;
  /// The reasons why the result may mislead. See warnings.hpp.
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

/// Computes the objective, or its profile, at each point of the grid.
ScanResult scan(const Graph& graph, const Grid& grid, const ScanOptions& options = {});

namespace detail::inference {
/// Returns the position of the lowest value that is not NaN. If all values are NaN, it returns the
/// position of one of them.
Index lowest_point(std::span<const double> values);
}  // namespace detail::inference

}  // namespace knode
