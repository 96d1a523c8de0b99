#pragma once

#include <knode/inference/detail/grid_fits.hpp>
#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// Returns the position of the named parameter among the free parameters. An empty name stands for
/// the only free parameter without a constraint.
Index parameter_of_interest(const Graph& graph, const std::string& name);

/// Fits of one set of data that need no errors, and in which one variable may be held at a given
/// value. They start from the covariance that an earlier fit has found.
class HeldFits {
 public:
  struct Request {
    /// The variable that is held, or -1 for none.
    Index held = -1;
    /// The fit starts from the lowest of these points. The held variable must have the same value
    /// in all of them.
    std::vector<Vector> starts;
  };

  /// The variables must be the graph's free parameters.
  HeldFits(const Graph& graph, const Variables& variables, const CampaignOptions& options);

  Evaluator& evaluator() { return evaluator_; }
  Objective& objective() { return objective_; }

  /// Returns the covariance that the fits start with. It is empty if none is known.
  const Matrix& guess() const { return guess_; }
  /// Takes the guess from the covariance of a fit, which may be empty or have rows of NaN.
  void set_guess(const Vector& covariance);
  /// Does the same, but measures the rows that the covariance lacks at this point.
  void set_guess(const Matrix& covariance, const Vector& point);
  /// Returns the request for a fit that holds variable v at this value, near a known minimum. In
  /// its first start the other variables are those of the minimum, and in its second start they
  /// have moved as the guess predicts.
  Request holding(Index v, double value, const Vector& minimum) const;

  /// Runs all requests as one batch. A fit that fails is repeated without the guess. A problem with
  /// more than `largest_dense` variables never gets a covariance.
  std::vector<Minimum> fit(const std::vector<Request>& requests, bool with_covariance = false);

 private:
  const Variables& variables_;
  MinimizerOptions options_;
  Evaluator evaluator_;
  GraphObjective objective_;
  Matrix guess_;
};

}  // namespace knode::detail::inference
