#pragma once

#include <knode/inference/scan.hpp>
#include <knode/inference/test_statistic.hpp>
#include <knode/inference/toys.hpp>

#include <optional>

namespace knode {

struct IntervalOptions : ToyOptions {
  /// A toy's free fit starts from the toy's own point of the grid. The toy is also evaluated at
  /// this many points of the grid, and is fitted again from the lowest. The default is 0 if the
  /// real data's profile has one minimum, and 500 otherwise.
  std::optional<Index> starts;
  /// On a grid with one axis, q and q_tilde give an upper limit, and q0 gives a lower limit. The
  /// null value of q_tilde is 0.
  TestStatistic statistic = TestStatistic::t;
};

struct IntervalResult {
  Grid grid;
  /// The best fit to the real data: its objective, and a value for each axis.
  double minimum = 0;
  std::vector<double> best;
  /// The value of IntervalOptions::starts that was used.
  Index starts = 0;

  // The next three arrays have an axis for each axis of the grid.
  /// The statistic of the real data: how far its profile lies above the minimum. It is NaN where
  /// the fit of the real data failed.
  HostArray statistic;
  /// The fraction of the toys whose statistic is at least that of the real data. It is NaN if the
  /// real data or all toys have no statistic.
  HostArray p_value;
  /// The number of toys that are left out of that fraction, because a fit failed.
  HostArray failed;

  /// The reasons why the result may mislead. See warnings.hpp.
  std::vector<std::string> warnings;
  /// For each axis, whether its parameter is blind, so that the grid and `best` are shifted.
  std::vector<bool> blind;
  TestStatistic test_statistic = TestStatistic::t;

  /// Returns whether a point of the grid belongs to the region of this confidence level.
  bool accepts(Index point, double level) const;

  struct Bounds {
    double lower, upper;
    /// Whether the first or the last value of the axis is accepted, so that the region may go on
    /// beyond the grid.
    bool open_below, open_above;
    /// Whether some values between the bounds are not accepted.
    bool has_gaps;
  };
  /// Returns the extent of the region along one axis, for which the p-value is interpolated
  /// linearly between the points. The result is empty if no point is accepted.
  std::optional<Bounds> bounds(double level, int axis = 0) const;
};

/// Computes a confidence region by the construction of Feldman and Cousins, ordered by the profile
/// likelihood ratio. ToyOptions::count toys are drawn at each point of the grid, with the other
/// parameters at the values that fit the real data best there. Each toy is fitted twice. The
/// parameters' limits are the bounds of the physical region.
IntervalResult interval(const Graph& graph, const Grid& grid, const IntervalOptions& options);

}  // namespace knode
