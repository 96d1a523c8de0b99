#pragma once

// Element-wise sums and products of any number of arrays, with NumPy's broadcasting.

#include <knode/graph/registry.hpp>

namespace knode {

void sum(const Context& context, const std::vector<ConstArrayRef>& inputs, const ArrayRef& out);
void product(const Context& context, const std::vector<ConstArrayRef>& inputs, const ArrayRef& out);

/// Computes out = fill + the sum of w[k] inputs[k]. The w[k] are the elements of `weights`, one
/// array after another. Any further inputs get the weight 1. `fill` is a scalar, or null for 0.
void weighted_sum(const Context& context, const std::vector<ConstArrayRef>& inputs,
                  const std::vector<ConstArrayRef>& weights, const ConstArrayRef& fill,
                  const ArrayRef& out);

Value sum(const std::vector<Value>& inputs);
Value product(const std::vector<Value>& inputs);
Value weighted_sum(const std::vector<Value>& inputs, const std::vector<Operand>& weights,
                   const std::optional<Operand>& fill = {});

namespace detail::arrays {
void add_arithmetic_ops(Registry& registry);
}

}  // namespace knode
