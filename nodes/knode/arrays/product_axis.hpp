#pragma once

// Multiplying along axes. As in NumPy, a negative axis counts from the end.

#include <knode/graph/registry.hpp>

namespace knode {

/// Returns the product along the given axes, which the result lacks. A product of no factors is 1.
Value product_axis(const Value& in, const std::vector<Index>& axes);
Value product_axis(const Value& in, Index axis);
/// Returns the product of all elements.
Value product_all(const Value& in);

namespace detail::arrays {
void add_product_axis_op(Registry& registry);
}

}  // namespace knode
