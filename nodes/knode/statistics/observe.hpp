#pragma once

// How a statistic of your own takes part in toys. Each function tells the graph that `data` is data
// of the scalar `statistic`, and how a toy draws it. It returns the value to minimise. A statistic
// of several arrays of data calls one of them for each array.
//
// An expectation or a variance must broadcast to the shape of the data.

#include <knode/graph/value.hpp>

#include <functional>
#include <vector>

namespace knode {

/// The data are Poisson counts.
Value observe_poisson(const Value& statistic, const Value& expectation, const Value& data);

/// The data are Gaussian and independent of each other.
Value observe_gaussian(const Value& statistic, const Value& expectation, const Value& data,
                       const Operand& variance);

/// Adds arrays of random numbers to the graph that draws toys. The numbers of each call are
/// independent of all others, and depend only on the seed and the number of the toy.
class ToyRandom {
 public:
  /// Between 0 and 1, and never either.
  virtual Value uniform(const Shape& shape) = 0;
  /// With the mean 0 and the variance 1.
  virtual Value normal(const Shape& shape) = 0;
  /// Counts, with the shape of their expectation.
  virtual Value poisson(const Value& expectation) = 0;

 protected:
  ~ToyRandom() = default;
};

/// Builds the data of a toy from random numbers. Toys are drawn by a graph of their own, so the
/// function must use the copies that it gets in `model`, and no Value of the original graph.
using ToyDraw = std::function<Value(const std::vector<Value>& model, ToyRandom& random)>;

/// The data are what `draw` makes of the values in `model`. The first of those is the expectation,
/// which the kinds `asimov` and `poisson` use in place of `draw`. The kinds `gaussian` and
/// `covariance` are refused, because the variance is not known.
Value observe_custom(const Value& statistic, const std::vector<Value>& model, const Value& data,
                     const ToyDraw& draw);

}  // namespace knode
