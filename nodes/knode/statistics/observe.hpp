#pragma once

// These functions let a statistic of your own take part in toys. Each tells the graph that `data`
// is data of the scalar `statistic`, and how a toy draws that data. Each returns the value to
// minimise. For a statistic with several arrays of data, call one of the functions for each array.
//
// An expectation or a variance must broadcast to the shape of the data.

#include <knode/graph/value.hpp>

#include <functional>
#include <vector>

namespace knode {

/// Declares that the data are Poisson counts.
Value observe_poisson(const Value& statistic, const Value& expectation, const Value& data);

/// Declares that the data are Gaussian and independent of each other.
Value observe_gaussian(const Value& statistic, const Value& expectation, const Value& data,
                       const Operand& variance);

/// Adds arrays of random numbers to the graph that draws toys. The numbers of each call are
/// independent of all others, and depend only on the seed and the number of the toy.
class ToyRandom {
 public:
  /// Returns uniform numbers that lie strictly between 0 and 1.
  virtual Value uniform(const Shape& shape) = 0;
  /// Returns normal numbers with the mean 0 and the variance 1.
  virtual Value normal(const Shape& shape) = 0;
  /// Returns Poisson counts, with the shape of their expectation.
  virtual Value poisson(const Value& expectation) = 0;

 protected:
  ~ToyRandom() = default;
};

/// Builds the data of a toy from random numbers. Toys are drawn by a graph of their own, so the
/// function must use the copies that it gets in `model`, and no Value of the original graph.
using ToyDraw = std::function<Value(const std::vector<Value>& model, ToyRandom& random)>;

/// Declares that `draw` makes the data from the values in `model`. The first of those values must
/// be the expectation, from which toys of the kinds `asimov` and `poisson` are made without `draw`.
/// The kinds `gaussian` and `covariance` are refused, because the variance is not known.
Value observe_custom(const Value& statistic, const std::vector<Value>& model, const Value& data,
                     const ToyDraw& draw);

}  // namespace knode
