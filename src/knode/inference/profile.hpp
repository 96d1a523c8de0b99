#pragma once

#include <knode/inference/minimizer.hpp>

#include <vector>

namespace knode {

/// The place on one side of the best value at which the profile has risen by 1. The profile of a
/// variable is the objective, minimised over the other variables.
struct Crossing {
  enum class Outcome {
    found,
    at_limit,     ///< the variable's limit comes first, and the offset leads to it
    lower_point,  ///< the minimum was only a local one: `point` is lower
    failed
  };

  Outcome outcome = Outcome::failed;
  double offset = 0;  ///< from the best value; NaN unless found or at the limit
  std::vector<double> point;
  Index evaluations = 0;

  bool usable() const { return outcome == Outcome::found || outcome == Outcome::at_limit; }
};

struct ProfileErrors {
  Crossing lower, upper;
};

/// Returns the profile (MINOS) errors of these variables. `minimum` must have converged, and must
/// have a covariance. The crossings are searched in batches, and the search takes memory of the
/// order of the covariance's size.
std::vector<ProfileErrors> profile_errors(Objective& objective, const Problem& problem,
                                          const Minimum& minimum,
                                          const std::vector<Index>& variables,
                                          const MinimizerOptions& options = {});

}  // namespace knode
