#pragma once

#include <knode/inference/detail/held_fits.hpp>
#include <knode/inference/test_statistic.hpp>

namespace knode::detail::inference {

/// The objective of one set of data as a function of the parameter of interest, minimised over the
/// other variables. Each value is fitted only once, starting from the fits at neighbouring values.
class ProfileLikelihood {
 public:
  /// Finds the best fit from `start`. `data` is the name of the data in messages. `guess` is a
  /// covariance, and may be empty.
  ProfileLikelihood(const Graph& graph, const Variables& variables, Index poi,
                    const CampaignOptions& options, std::string data, const Vector& start,
                    const Matrix& guess = {});

  HeldFits& fits() { return fits_; }
  /// Returns the best fit so far. It is replaced if a later fit shows that it was only a local
  /// minimum.
  const Minimum& best() const { return best_; }
  /// Fits freely from the lowest of these points, and keeps the result if it is the best so far.
  void improve(const std::vector<Vector>& starts);

  /// Fits those of the values that have no fit yet, as one batch.
  void prepare(const Vector& values);
  /// Fits the value if it has no fit yet, and returns whether that fit has succeeded.
  bool has(double value);
  /// These return the fit and the statistic at a value. They throw a ComputeError with the cause if
  /// the fit has failed.
  const Minimum& at(double value);
  double statistic(TestStatistic statistic, double value);

 private:
  HeldFits::Request request(double value) const;
  void keep_as_best(Minimum minimum);

  const Variables& variables_;
  Index poi_;
  double tolerance_;
  std::string data_;
  HeldFits fits_;
  Minimum best_;
  std::map<double, Minimum> found_, failed_;
};

}  // namespace knode::detail::inference
