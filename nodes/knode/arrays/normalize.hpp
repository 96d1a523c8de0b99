#pragma once

#include <knode/graph/registry.hpp>

#include <optional>

namespace knode {

/// A run of elements in row-major order.
struct Segment {
  Index start = 0;
  Index length = 0;
};

/// Divides `in` by the sum of the segment, or of all its elements. A sum of 0 is a fault.
void normalize(const Context& context, const ConstArrayRef& in, const ArrayRef& out,
               const std::optional<Segment>& segment = {});

Value normalize(const Value& in, const std::optional<Segment>& segment = {});

namespace detail::arrays {
void add_normalize_op(Registry& registry);
}

}  // namespace knode
