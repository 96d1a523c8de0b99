#pragma once

#include <knode/core/detail/dense.hpp>
#include <knode/inference/objective.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::inference {

struct Point {
  Vector x, gradient;
  double value = 0;

  bool valid() const {
    return std::isfinite(value) &&
           std::ranges::all_of(gradient, [](double g) { return std::isfinite(g); });
  }
};

struct Box {
  Vector lower, upper;

  bool pins(Index i) const { return lower[i] == upper[i]; }
  /// Whether variable i is on a limit that a move of this sign would cross.
  bool blocks(Index i, double x, double move) const {
    return (move < 0 && x <= lower[i]) || (move > 0 && x >= upper[i]);
  }
};

/// Collects points of many problems for one call of the Objective.
class Probe {
 public:
  /// Returns the row.
  Index add(Index id, std::span<const double> x) {
    ids_.push_back(id);
    points_.insert(points_.end(), x.begin(), x.end());
    return std::ssize(ids_) - 1;
  }

  bool empty() const { return ids_.empty(); }

  void run(Objective& objective) {
    values_.resize(ids_.size());
    gradients_.resize(points_.size());
    if (!empty()) objective.evaluate(ids_, points_, values_, gradients_);
  }

  Point operator[](Index row) const {
    const Index n = std::ssize(points_) / std::ssize(ids_);
    const auto row_of = [&](const Vector& all) {
      return Vector(all.begin() + row * n, all.begin() + (row + 1) * n);
    };
    return {row_of(points_), row_of(gradients_), values_[row]};
  }

 private:
  std::vector<Index> ids_;
  Vector points_, values_, gradients_;
};

}  // namespace knode::detail::inference
