#pragma once

// Tests of one parameter of interest: CLs, upper limits and the significance of an excess.

#include <knode/inference/fit.hpp>
#include <knode/inference/test_statistic.hpp>
#include <knode/inference/toys.hpp>

#include <array>
#include <optional>

namespace knode {

struct TestOptions : CampaignOptions {
  /// The parameter of interest. By default it is the only free one without a constraint.
  std::string poi;
  /// By default q_tilde for `cls` and `limit`, which also take q. `significance` takes q0 or t.
  std::optional<TestStatistic> statistic;
  /// The parameter's value without a signal.
  double null = 0;
  /// How many toys are drawn under each hypothesis. With 0, the asymptotic formulas are used.
  Index toys = 0;
  // These are as in ToyOptions. `limit` cannot save the data.
  std::uint64_t seed = 0;
  ToyKind kind = ToyKind::natural;
  bool save_data = false;
  /// An earlier fit, such as one without the signal. The parameters that it has start from its
  /// values, and its covariance spares the test a Hessian of its own.
  std::shared_ptr<const FitResult> start;
};

struct LimitOptions : TestOptions {
  double level = 0.95;
  /// The rising values at which the curve of CLs is computed. With toys, the limits are
  /// interpolated between them. By default there are `points` of them around the asymptotic limits.
  std::vector<double> values;
  Index points = 15;
};

struct SignificanceOptions : TestOptions {
  /// The parameter's value for the expected significance. By default it is the declared one.
  std::optional<double> signal;
  /// If a parameter has no effect under the null hypothesis, as a peak's position has not, the free
  /// fits also start from the lowest of so many points within its limits.
  Index starts = 100;
};

/// What is expected without a signal: at -2, -1, 0, +1 and +2 standard deviations, in rising order.
using ExpectedBand = std::array<double, 5>;

/// What the results of all tests have.
struct TestResult {
  std::string poi;
  TestStatistic statistic = TestStatistic::q_tilde;
  double null = 0;
  /// The parameter's best value. With q_tilde and q0 it is no less than the null value.
  double best = 0;
  /// How many toys each hypothesis had, and how many of all toys are left out because a fit failed.
  Index toys = 0, failed = 0;
  /// Why the result may mislead.
  std::vector<std::string> warnings;
};

/// The toys of a test.
struct TestToys {
  /// The statistic of each toy without and with the signal. It is NaN if a fit failed.
  std::vector<double> null, signal;
  /// With TestOptions::save_data. Its first axis has the null hypothesis and then the signal.
  ToyData data;
};

/// The test of one value.
struct ClsPoint {
  double value = 0;
  /// The statistic of the real data, and that of the Asimov data without a signal.
  double observed_statistic = 0, asimov_statistic = 0;
  /// The probabilities of a statistic that is at least the observed one, with and without a signal.
  double clsb = 1, clb = 1;
  /// Their ratio CLs, and its error from the number of toys.
  double observed = 1, error = 0;
  ExpectedBand expected{};
};

struct ClsResult : TestResult, ClsPoint {
  TestToys distributions;
};

struct LimitResult : TestResult {
  double level = 0;
  /// A limit is NaN, with a warning, if it is not within the parameter's limits or the toys' grid.
  double observed = 0;
  ExpectedBand expected{};
  std::vector<ClsPoint> curve;
};

struct SignificanceResult : TestResult {
  /// In standard deviations. The expected one is the median if the parameter has the value
  /// `signal`, and NaN if that is the null value. Either is infinite if no toy reaches so far.
  double observed = 0, expected = 0;
  double signal = 0;
  double p_value = 0;
  /// The statistic of the real data, and that of the Asimov data with the signal.
  double observed_statistic = 0, asimov_statistic = 0;
  TestToys distributions;
};

// In all three tests, toys and Asimov data have the nuisance parameters at their best values for
// the real data under their hypothesis. If a fit of the real data fails, a ComputeError says why.
// A blind parameter of interest is refused.

/// Tests whether the parameter of interest can be as large as `value`.
ClsResult cls(const Graph& graph, double value, const TestOptions& options = {});
/// Finds the values at which the observed and the expected CLs fall to 1 - level.
LimitResult limit(const Graph& graph, const LimitOptions& options = {});
/// Tests the null value.
SignificanceResult significance(const Graph& graph, const SignificanceOptions& options = {});

std::ostream& operator<<(std::ostream& stream, const ClsResult& result);
std::ostream& operator<<(std::ostream& stream, const LimitResult& result);
std::ostream& operator<<(std::ostream& stream, const SignificanceResult& result);

}  // namespace knode
