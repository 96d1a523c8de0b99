#pragma once

#include <knode/core/detail/dense.hpp>
#include <knode/inference/objective.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::inference {

/// A point with the value and the gradient of the objective there.
struct Point {
  Vector x, gradient;
  double value = 0;

  bool valid() const { return std::isfinite(value) && all_finite(gradient); }
};

/// The limits of the variables. A variable is pinned if its two limits are equal.
struct Box {
  Vector lower, upper;

  bool pins(Index i) const { return lower[i] == upper[i]; }
  /// Returns whether variable i is on a limit that a move of this sign would cross.
  bool blocks(Index i, double x, double move) const {
    return (move < 0 && x <= lower[i]) || (move > 0 && x >= upper[i]);
  }
  /// Returns whether variable i is on a limit against which the gradient presses it.
  bool holds(Index i, const Point& point) const {
    return !pins(i) && blocks(i, point.x[i], -point.gradient[i]);
  }
};

/// Returns how many points with this number of variables to evaluate at a time, so that they stay
/// in the cache.
inline Index rows_in_cache(Index variables) {
  return std::max<Index>(2, (Index{1} << 16) / variables * 2);
}

/// Collects points of many problems for one call of the Objective.
class Probe {
 public:
  /// Adds a point of the problem with this id, and returns the point's row.
  Index add(Index id, std::span<const double> x) {
    ids_.push_back(id);
    points_.insert(points_.end(), x.begin(), x.end());
    return std::ssize(ids_) - 1;
  }

  Index size() const { return std::ssize(ids_); }
  bool empty() const { return ids_.empty(); }
  /// Removes all points, but keeps the memory.
  void clear() {
    ids_.clear();
    points_.clear();
  }

  void run(Objective& objective) {
    values_.resize(ids_.size());
    gradients_.resize(points_.size());
    if (!empty()) objective.evaluate(ids_, points_, values_, gradients_);
  }

  std::span<double> x(Index row) { return std::span(points_).subspan(row * width(), width()); }
  double value(Index row) const { return values_[row]; }
  std::span<const double> gradient(Index row) const {
    return std::span(gradients_).subspan(row * width(), width());
  }
  bool valid(Index row) const { return std::isfinite(value(row)) && all_finite(gradient(row)); }

  Point operator[](Index row) const {
    const auto first = points_.begin() + row * width();
    return {{first, first + width()}, {gradient(row).begin(), gradient(row).end()}, value(row)};
  }

 private:
  Index width() const { return std::ssize(points_) / size(); }

  std::vector<Index> ids_;
  Vector points_, values_, gradients_;
};

}  // namespace knode::detail::inference
