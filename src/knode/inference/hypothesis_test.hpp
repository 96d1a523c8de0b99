#pragma once

// Tests of one parameter of interest: CLs, upper limits and the significance of an excess.

#include <knode/inference/fit.hpp>
#include <knode/inference/test_statistic.hpp>
#include <knode/inference/toys.hpp>

#include <array>
#include <optional>

namespace knode {

struct TestOptions : CampaignOptions {
  /// The name of the parameter of interest. By default it is the only free parameter without a
  /// constraint.
  std::string poi;
  /// `cls` and `limit` take q_tilde, which is their default, or q. `significance` takes q0, which
  /// is its default, or t.
  std::optional<TestStatistic> statistic;
  /// The value of the parameter of interest without a signal.
  double null = 0;
  /// How many toys are drawn under each hypothesis. With 0, the asymptotic formulas are used.
  Index toys = 0;
  // The next three options work as in ToyOptions, except that `limit` cannot save the data.
  std::uint64_t seed = 0;
  ToyKind kind = ToyKind::natural;
  bool save_data = false;
  /// An earlier fit, such as one without the signal. The parameters that it has start from their
  /// values there. Its covariance saves the test from measuring a Hessian of its own.
  std::shared_ptr<const FitResult> start;
};

struct LimitOptions : TestOptions {
  double level = 0.95;  ///< the confidence level
  /// The values of the parameter of interest at which the curve of CLs is computed, in increasing
  /// order. With toys, the limits are interpolated between them. By default there are `points`
  /// values around the asymptotic limits.
  std::vector<double> values;
  Index points = 15;
};

struct SignificanceOptions : TestOptions {
  /// The value of the parameter of interest for which the expected significance is given. By
  /// default it is the parameter's declared value.
  std::optional<double> signal;
  /// Some parameters, such as the position of a peak, have no effect under the null hypothesis. The
  /// objective is then evaluated at this many points within their limits, and the free fits also
  /// start from the lowest of those points.
  Index starts = 100;
};

/// The results that are expected without a signal, at -2, -1, 0, +1 and +2 standard deviations.
/// They are in increasing order.
using ExpectedBand = std::array<double, 5>;

/// The members that the results of all tests share.
struct TestResult {
  std::string poi;
  TestStatistic statistic = TestStatistic::q_tilde;
  double null = 0;
  /// The best value of the parameter of interest. With q_tilde and q0 it is at least the null
  /// value.
  double best = 0;
  /// How many toys each hypothesis had, and how many of all toys are left out because a fit failed.
  Index toys = 0, failed = 0;
  /// The reasons why the result may mislead.
  std::vector<std::string> warnings;
};

/// The toys of a test.
struct TestToys {
  /// The statistic of each toy without and with the signal. It is NaN if a fit failed.
  std::vector<double> null, signal;
  /// With TestOptions::save_data. Its first axis has the null hypothesis and then the signal.
  ToyData data;
};

/// The result of testing one value of the parameter of interest.
struct ClsPoint {
  double value = 0;
  /// The statistic of the real data, and that of the Asimov data without a signal.
  double observed_statistic = 0, asimov_statistic = 0;
  /// The probabilities of a statistic that is at least the observed one, with and without a signal.
  double clsb = 1, clb = 1;
  /// CLs, which is clsb / clb, and its error due to the limited number of toys.
  double observed = 1, error = 0;
  ExpectedBand expected{};
};

struct ClsResult : TestResult, ClsPoint {
  TestToys distributions;
};

struct LimitResult : TestResult {
  double level = 0;
  /// The observed limit. Like the expected limits, it is NaN, with a warning, if it does not lie
  /// within the parameter's limits or within the values that the toys have tested.
  double observed = 0;
  ExpectedBand expected{};
  std::vector<ClsPoint> curve;
};

struct SignificanceResult : TestResult {
  /// The significances, in standard deviations. The expected one is the median if the parameter of
  /// interest has the value `signal`, and is NaN if `signal` is the null value. A significance is
  /// infinite if no toy without a signal reaches its statistic.
  double observed = 0, expected = 0;
  double signal = 0;
  double p_value = 0;
  /// The statistic of the real data, and that of the Asimov data with the signal.
  double observed_statistic = 0, asimov_statistic = 0;
  TestToys distributions;
};

// In all three tests, the toys and the Asimov data of a hypothesis have the nuisance parameters at
// the values that fit the real data best under that hypothesis. If a fit of the real data fails,
// the test throws a ComputeError that says why. A blind parameter of interest is refused.

/// Tests whether the parameter of interest can be as large as `value`.
ClsResult cls(const Graph& graph, double value, const TestOptions& options = {});
/// Finds the values at which the observed and the expected CLs fall to 1 - level.
LimitResult limit(const Graph& graph, const LimitOptions& options = {});
/// Computes how significantly the data deviate from the null value.
SignificanceResult significance(const Graph& graph, const SignificanceOptions& options = {});

/// These write the tables that the commands print.
std::ostream& operator<<(std::ostream& stream, const ClsResult& result);
std::ostream& operator<<(std::ostream& stream, const LimitResult& result);
std::ostream& operator<<(std::ostream& stream, const SignificanceResult& result);

}  // namespace knode
