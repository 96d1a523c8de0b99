#pragma once

#include <knode/inference/detail/profile_likelihood.hpp>
#include <knode/inference/hypothesis_test.hpp>

#include <memory>

namespace knode::detail::inference {

/// What the hypothesis tests share: their checked settings, the profiles of the real and of the
/// Asimov data, and the reasons why those may mislead.
class TestModel {
 public:
  /// `statistics` are those that the test can use, with its default first.
  TestModel(const Graph& graph, const TestOptions& options, std::string_view test,
            const std::array<TestStatistic, 2>& statistics);

  const Graph& graph;
  const TestOptions& options;
  const TestStatistic statistic;
  /// With q_tilde and q0, the limits of these variables keep the parameter of interest at or above
  /// the null value.
  const Variables variables;
  const Index poi;

  const std::string& name() const { return variables.names[poi]; }
  double upper_limit() const { return variables.box.upper[poi]; }
  /// Returns whether the parameter of interest cannot go below the null value.
  bool is_bounded() const { return variables.box.lower[poi] == options.null; }
  /// Throws unless the value lies between the null value and the parameter's upper limit.
  void check_tested(std::string_view what, double value) const;

  /// Returns the profile of the real data, whose best fit is found at the first call.
  ProfileLikelihood& real();
  /// Makes the Asimov data of the real data's fit with the parameter of interest at this value.
  void make_asimov(double value);
  ProfileLikelihood& asimov() { return *asimov_; }
  /// Returns the statistic at the value `tested` for the Asimov data of the value `truth`, or NaN
  /// if a fit fails. This is for tests with toys, whose results do not depend on that statistic.
  double asimov_statistic_or_nan(double truth, double tested);
  /// Returns a rough estimate of the error of the parameter of interest.
  double scale();

  /// Returns the variables that have an effect with a signal, but none under the null hypothesis.
  const std::vector<Index>& idle();
  /// Fills in the members that all results share, with the warnings. `tested` is a value at which
  /// the Asimov data was tested, or NaN. `if_idle` says what an idle variable means for this test.
  void describe(TestResult& result, double tested, std::string_view if_idle);

 private:
  double effective_events(double tested);
  std::vector<std::string> held_by_limits();

  std::optional<ProfileLikelihood> real_;
  std::unique_ptr<Graph> asimov_graph_;
  std::optional<ProfileLikelihood> asimov_;
  Vector asimov_truth_;
  std::optional<std::vector<Index>> idle_;
};

/// Tests one value by the asymptotic formulas. The model must already have made its Asimov data
/// without a signal.
ClsPoint asymptotic_cls(TestModel& model, double value);

inline constexpr std::string_view idle_in_cls =
    "the test lets the signal go wherever the data allows most of it; fix that parameter, and "
    "repeat the test for each of its values";

}  // namespace knode::detail::inference
