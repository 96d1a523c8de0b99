#pragma once

#include <knode/core/shape.hpp>

#include <initializer_list>
#include <vector>

namespace knode {

/// A row-major array of doubles in host memory. Data goes into a graph and comes back in this form.
class HostArray {
 public:
  /// Makes a scalar.
  HostArray(double value = 0) : values_{value} {}
  /// Makes an array with one axis.
  HostArray(std::vector<double> values);
  HostArray(std::initializer_list<double> values) : HostArray(std::vector(values)) {}
  HostArray(const Shape& shape, std::vector<double> values);
  static HostArray zeros(const Shape& shape);

  const Shape& shape() const { return shape_; }
  Index size() const { return shape_.size(); }
  const std::vector<double>& values() const { return values_; }
  const double* data() const { return values_.data(); }
  double* data() { return values_.data(); }
  double operator[](Index i) const { return values_[i]; }
  double& operator[](Index i) { return values_[i]; }

 private:
  Shape shape_;
  std::vector<double> values_;
};

/// Returns `count` evenly spaced values from `first` to `last`, with the same bits as
/// numpy.linspace.
HostArray linspace(double first, double last, Index count);

}  // namespace knode
