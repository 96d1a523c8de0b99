#pragma once

// Picking elements by their indices, and adding elements up by them. As in NumPy, a negative axis
// or index counts from the end. An index that is not whole, or lies outside the axis, is a fault.
// There is no derivative with respect to the indices.

#include <knode/graph/registry.hpp>

#include <optional>

namespace knode {

/// Returns the elements at the indices, as numpy.take does. The axes of `indices` take the place of
/// `axis`. Without an axis, the indices count all elements of `in` in row-major order.
Value take(const Value& in, const Value& indices, std::optional<Index> axis = {});

/// Adds each element of `in` to an array of zeros, at the position that its index gives. This is
/// the transpose of `take`. The result has `size` elements along `axis`, where `in` has the axes of
/// `indices`. Without an axis, `in` has the shape of `indices` and the result is a vector.
Value scatter_add(const Value& in, const Value& indices, Index size,
                  std::optional<Index> axis = {});

namespace detail::arrays {
void add_indexing_ops(Registry& registry);
}

}  // namespace knode
