#pragma once

#include <knode/graph/parameters.hpp>

namespace knode::detail::graph {

/// Computes Parameters::penalty, from compact arrays of the numbers that it needs.
class Penalty {
 public:
  explicit Penalty(const Parameters& parameters);

  /// Returns the constraints' sum of squared pulls. Unless `gradient` is empty, the derivatives are
  /// added to it.
  double operator()(std::span<const double> values, std::span<double> gradient) const;

 private:
  std::vector<double> centers_, inverse_sigmas_;
  /// The ranges [first, second) of the parameters whose constraints are not correlated.
  std::vector<std::pair<Index, Index>> ranges_;
  std::vector<Parameters::Group> groups_;
};

}  // namespace knode::detail::graph
