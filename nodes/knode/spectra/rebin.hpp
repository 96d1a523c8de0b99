#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Moves the contents of the bins along the last axis from the edges `edges` to the edges `to`. A
/// bin that a new edge cuts is divided in proportion to length, and contents outside the new edges
/// are dropped. To give each histogram its own edges, `to` may have leading axes that broadcast to
/// those of `in`.
void rebin(const Context& context, const ConstArrayRef& in, const ConstArrayRef& edges,
           const ConstArrayRef& to, const ArrayRef& out);

/// Adds the same operation to a graph. It has no derivative with respect to `edges`.
Value rebin(const Value& in, const Value& edges, const Value& to);

namespace detail::spectra {
void add_rebin_op(Registry& registry);
}

}  // namespace knode
