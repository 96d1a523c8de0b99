#pragma once

#include <knode/inference/detail/batch_fitter.hpp>
#include <knode/inference/scan.hpp>

namespace knode::detail::inference {

/// The parameters that a campaign moves, and a grid over some of them.
struct Variables {
  /// Those of the grid and, `with_free`, the free ones. It checks the grid.
  Variables(const Graph& graph, Grid given, bool with_free);

  Index size() const { return std::ssize(positions); }
  /// Sets the grid's variables in a row of all of them to one of its points.
  void place(Index point, std::span<double> row) const;
  /// For each of these variables, whether it is blind.
  std::vector<bool> are_blind(const std::vector<Index>& variables) const;

  Grid grid;  ///< with true values
  Shape shape;
  std::vector<Index> positions;  ///< in Graph::parameters
  std::vector<Index> scanned;    ///< for each axis, among the variables
  std::vector<std::string> names;
  Vector start;
  Box box;
  Vector offsets;  ///< of their blinding
};

/// The real data's fits at the points of a grid.
struct Profile {
  Vector values;  ///< NaN where the fit failed
  Vector points;
  /// Whether the errors are everywhere within a factor of 2 of those that the best fit predicts.
  bool is_regular = true;
};

/// Fits of the real data.
class GridFits {
 public:
  /// Finds the best fit. A start that is invalid throws a ComputeError.
  GridFits(const Graph& graph, const Variables& variables, const CampaignOptions& options);

  const Minimum& best() const { return best_; }
  const Matrix& guess() const { return fitter_.guess(); }
  const Evaluator& evaluator() const { return objective_.evaluator(); }

  /// With `hides`, the points and the checkpoint hold the shifted values of blind parameters.
  Profile profile(const CampaignOptions& options, bool hides);
  /// Searches for the best fit again from here, and keeps the lower one.
  void improve(const Vector& start);

 private:
  const Variables& variables_;
  std::vector<Index> fixed_;
  Campaign campaign_;
  Index batch_;
  BatchObjective objective_;
  BatchFitter fitter_;
  Minimum best_;
};

}  // namespace knode::detail::inference
