#pragma once

// CLs and limits for many signals above one background, such as those of a patchset.

#include <knode/inference/hypothesis_test.hpp>

#include <memory>

namespace knode {

struct SignalPoints {
  std::vector<std::string> names;
  /// The names of the points' coordinates, and a row of coordinates for each point. Both may be
  /// empty.
  std::vector<std::string> labels;
  HostArray values = HostArray::zeros({0, 0});
};

struct SignalGrid : SignalPoints {
  /// Builds the model of the point at this position in `names`. The parameters of the background
  /// and the parameter of interest must have the same names in all models.
  std::function<std::shared_ptr<const Graph>(Index point)> graph;
};

struct SignalGridResult : SignalPoints {
  std::string poi;
  TestStatistic statistic = TestStatistic::q_tilde;
  /// One of the two is set: the tested value for CLs, or the level for limits.
  std::optional<double> value, level;
  /// The observed and the expected results of each point. They are NaN, with a warning, if a fit of
  /// the real or the Asimov data failed. An asymptotic limit is infinite if even the largest
  /// allowed value is not excluded.
  std::vector<double> observed;
  std::vector<ExpectedBand> expected;
  /// How many toys each hypothesis of each point had, and how many of all toys have a failed fit.
  Index toys = 0, failed = 0;
  /// The reasons why the results may mislead. Points with the same kind of warning share one entry.
  std::vector<std::string> warnings;
};

// These functions test every point of the grid. The background is fitted once, and the fits of
// every point start from that result. The points are divided among the ranks, and a checkpoint
// keeps those that are finished. A point that lacks the parameter of interest has no signal, so its
// CLs is 1 and its limit is infinite.

SignalGridResult cls(const SignalGrid& grid, double value, const TestOptions& options = {});
SignalGridResult limit(const SignalGrid& grid, const LimitOptions& options = {});

/// Writes a table with a row for each point.
std::ostream& operator<<(std::ostream& stream, const SignalGridResult& result);

}  // namespace knode
