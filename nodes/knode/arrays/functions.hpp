#pragma once

// Element-wise functions that have a kernel of their own. For any other, see operators.hpp.

#include <knode/graph/registry.hpp>

namespace knode {

void exp(const Context& context, const ConstArrayRef& in, const ArrayRef& out);

/// Computes out = u^(sign u) with u = in / scale, which is 1 at u = 0. `scale` is a scalar, or null
/// for 1. `sign` is +1 or -1. A negative u is a fault.
void self_power(const Context& context, const ConstArrayRef& in, const ConstArrayRef& scale,
                int sign, const ArrayRef& out);

Value exp(const Value& in);
Value self_power(const Value& in, const Operand& scale = 1.0, int sign = +1);

namespace detail::arrays {
void add_function_ops(Registry& registry);
}

}  // namespace knode
