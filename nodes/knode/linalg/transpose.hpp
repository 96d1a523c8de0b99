#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Reverses the order of the axes, as NumPy does. `out` must not be `in`.
void transpose(const Context& context, const ConstArrayRef& in, const ArrayRef& out);

Value transpose(const Value& in);

namespace detail::linalg {

/// The part of a matrix that is read. The rest counts as 0.
enum class Triangle { both, lower, upper };

void transpose_matrix(const Context& context, const ConstArrayRef& in, const ArrayRef& out,
                      Triangle triangle, bool accumulate = false);

void add_transpose_op(Registry& registry);

}  // namespace detail::linalg
}  // namespace knode
