#pragma once

#include <knode/core/shape.hpp>

#include <span>

namespace knode {

namespace detail::inference {
class Hints;
}

/// The function that `minimize` minimises, which must be on the scale of -2 ln L. The function may
/// differ from one problem to the next.
class Objective {
 public:
  virtual ~Objective() = default;

  /// Evaluates any number of points at once. Row r of `points` belongs to the problem with the id
  /// ids[r]. The function must write that point's value to values[r], or NaN if the point is
  /// invalid, and its derivatives to row r of `gradients`.
  virtual void evaluate(std::span<const Index> ids, std::span<const double> points,
                        std::span<double> values, std::span<double> gradients) = 0;

  /// Returns what else is known about the objective, or null. This is for knode's own use.
  virtual detail::inference::Hints* hints() { return nullptr; }
};

}  // namespace knode
