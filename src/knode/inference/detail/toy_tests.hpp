#pragma once

// The distributions of a test statistic, from toys.

#include <knode/inference/detail/test_model.hpp>

namespace knode::detail::inference {

/// The toys of one hypothesis.
struct Ensemble {
  /// The values of the parameter of interest at which the toys are drawn and tested.
  double truth, tested;
};

/// The statistics of the toys of one ensemble whose fits have converged.
class Distribution {
 public:
  /// A statistic that is less than another by at most `tie` counts as equal to it.
  Distribution(std::span<const double> statistics, double tie);

  Index size() const { return std::ssize(sorted_); }
  const Vector& sorted() const { return sorted_; }
  /// These return the number and the fraction of the toys whose statistic is at least this one.
  Index count_from(double statistic) const;
  double p_value(double statistic) const;

 private:
  Vector sorted_;
  double tie_;
};

/// Draws and fits TestOptions::toys toys for each ensemble, with the same random numbers for all.
class ToyTests {
 public:
  /// If there are `starts`, each free fit is repeated from the lowest of them. Throws a
  /// ComputeError if all toys of an ensemble fail.
  ToyTests(TestModel& model, const std::vector<Ensemble>& ensembles,
           const std::vector<Vector>& starts = {});

  Distribution distribution(Index ensemble) const { return {statistics(ensemble), tie_}; }
  /// Returns the toys for a test's result. The first ensemble must be the one without a signal, and
  /// the second, if there is one, the one with a signal.
  TestToys toys() const;
  /// Adds the number of failed toys, with a warning if there are any.
  void describe(TestResult& result) const;

 private:
  std::span<const double> statistics(Index ensemble) const;

  Index count_;
  double tie_ = 0;
  Vector statistics_;
  ToyData data_;
};

/// Tests one value, from the distributions of its toys without and with the signal.
ClsPoint toy_cls(TestModel& model, double value, const Distribution& null,
                 const Distribution& signal);

/// A probability that rests on fewer toys than this gets a warning.
inline constexpr Index few_toys = 10;

}  // namespace knode::detail::inference
