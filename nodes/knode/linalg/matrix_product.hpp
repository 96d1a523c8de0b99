#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Computes out = a b. A vector counts as a row on the left and as a column on the right.
void matrix_product(const Context& context, const ConstArrayRef& a, const ConstArrayRef& b,
                    const ArrayRef& out);

/// Returns the product of up to 1000 matrices, in the order that takes the fewest multiplications.
/// The first and the last may be vectors. Each product of two is a node, so only what has changed
/// is computed again.
Value matrix_product(const std::vector<Value>& factors);

namespace detail::linalg {
void add_matrix_product_op(Registry& registry);
}

}  // namespace knode
