#pragma once

#include <knode/inference/detail/batch_fitter.hpp>
#include <knode/inference/scan.hpp>

namespace knode::detail::inference {

/// The parameters that a campaign moves, and a grid over some of them.
struct Variables {
  /// Takes the parameters of the grid, and also all free parameters if `with_free` is true. Throws
  /// an InputError if the grid is invalid.
  Variables(const Graph& graph, Grid given, bool with_free);

  Index size() const { return std::ssize(positions); }
  /// Writes the coordinates of a point of the grid into `row`, which has an element for each
  /// variable. The other elements stay as they are.
  void place(Index point, std::span<double> row) const;
  /// Returns whether each of these variables is blind.
  std::vector<bool> are_blind(const std::vector<Index>& variables) const;

  Grid grid;  ///< with true values, not shifted ones
  Shape shape;
  std::vector<Index> positions;  ///< of the variables in Graph::parameters
  std::vector<Index> scanned;    ///< for each axis, the number of its variable
  std::vector<std::string> names;
  Vector start;
  Box box;
  Vector offsets;  ///< the blinding offset of each variable, or 0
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
  /// Finds the best fit. Throws a ComputeError if the start is invalid.
  GridFits(const Graph& graph, const Variables& variables, const CampaignOptions& options);

  const Minimum& best() const { return best_; }
  const Matrix& guess() const { return fitter_.guess(); }
  const Evaluator& evaluator() const { return objective_.evaluator(); }

  /// Fits each point of the grid. If `shifts_blind` is true, the returned points and the checkpoint
  /// hold the shifted values of blind parameters.
  Profile profile(const CampaignOptions& options, bool shifts_blind);
  /// Searches for the best fit again from this start, and keeps the lower of the two results.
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
