#pragma once

#include <knode/inference/detail/grid_fits.hpp>
#include <knode/inference/fit.hpp>

namespace knode::detail::inference {

/// The position among the free parameters of the one with this name. If the name is empty, it is
/// that of the only one without a constraint.
Index parameter_of_interest(const Graph& graph, const std::string& name);

/// Fits of one set of data that need no errors, and in which one variable may be held. They start
/// from what an earlier fit has found.
class HeldFits {
 public:
  struct Request {
    /// The variable that is held, or -1 for none.
    Index held = -1;
    /// The fit starts from the lowest of these, which all have the held variable at its value.
    std::vector<Vector> starts;
  };

  /// The variables must be the graph's free parameters.
  HeldFits(const Graph& graph, const Variables& variables, const CampaignOptions& options);

  Evaluator& evaluator() { return evaluator_; }
  Objective& objective() { return objective_; }

  /// A covariance for the fits to start with. It is empty if none is known.
  const Matrix& guess() const { return guess_; }
  /// Takes the covariance of a fit, which may be empty or have rows of NaN.
  void set_guess(const Vector& covariance);
  /// The same, but the rows that the covariance lacks are measured at this point.
  void set_guess(const Matrix& covariance, const Vector& point);
  /// Starts for a fit near a minimum that holds variable v at this value: with the others as they
  /// are, and moved as the guess predicts.
  Request holding(Index v, double value, const Vector& minimum) const;

  /// All run as one batch. A fit that fails is repeated without the guess. A large problem
  /// gets no covariance in any case.
  std::vector<Minimum> fit(const std::vector<Request>& requests, bool with_covariance = false);

 private:
  const Variables& variables_;
  MinimizerOptions options_;
  Evaluator evaluator_;
  GraphObjective objective_;
  Matrix guess_;
};

}  // namespace knode::detail::inference
