#pragma once

// An interface to Minuit2 that uses only plain types. Minuit2's packages are built as C++17, so the
// source that includes its headers must be compiled as C++17 too.

#include <array>
#include <functional>
#include <vector>

namespace knode::detail::inference::minuit2 {

struct Request {
  /// Returns the value, or NaN, and writes the gradient.
  std::function<double(const std::vector<double>& x, std::vector<double>& gradient)> function;
  /// Limits may be infinite. Equal ones fix a variable.
  std::vector<double> start, steps, lower, upper;
  double tolerance = 0;  ///< on the EDM
  unsigned max_calls = 0;
  std::vector<unsigned> minos;
};

struct Side {
  bool valid = false, at_limit = false, new_minimum = false;
  double offset = 0;
  std::vector<double> point;
  long calls = 0;
};

struct Answer {
  bool valid = false, at_call_limit = false, positive_definite = false;
  double edm = 0;
  long calls = 0;
  std::vector<double> point, covariance;
  std::vector<std::array<Side, 2>> minos;
};

/// Runs MIGRAD and HESSE, and then MINOS if the minimum is valid. An error is the distance over
/// which the function rises by 1.
Answer solve(const Request& request);

}  // namespace knode::detail::inference::minuit2
