#pragma once

// Summing along axes, and rearranging. As in NumPy, a negative axis or position counts from the
// end.

#include <knode/graph/registry.hpp>

#include <optional>

namespace knode {

/// Sums `in` along the given axes, which `out` lacks.
void sum_axis(const Context& context, const ConstArrayRef& in, const std::vector<Index>& axes,
              const ArrayRef& out);

Value sum_axis(const Value& in, const std::vector<Index>& axes);
Value sum_axis(const Value& in, Index axis);
/// Returns the sum of all elements.
Value sum_all(const Value& in);

/// Returns the same elements under another shape. One extent may be -1, and is then inferred from
/// the size. Reshaping costs neither memory nor a launch.
Value reshape(const Value& in, const std::vector<Index>& extents);

/// NumPy's start:stop:step along one axis, except that positions outside the axis are errors.
struct Slice {
  Index start = 0;
  std::optional<Index> stop;
  Index step = 1;
  Index axis = 0;
};

Value slice(const Value& in, const Slice& range);

/// Joins arrays along an axis. A scalar counts as a vector of one element.
Value concatenate(const std::vector<Value>& inputs, Index axis = 0);

namespace detail::arrays {
void add_axis_ops(Registry& registry);
}

}  // namespace knode
