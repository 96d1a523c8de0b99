#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Moves the contents of the bins along the last axis from `edges` to the edges `to`. A bin that a
/// new edge cuts is shared by length, and what lies outside is dropped. `to` may have leading
/// axes that broadcast to those of `in`, to give each histogram its own edges.
void rebin(const Context& context, const ConstArrayRef& in, const ConstArrayRef& edges,
           const ConstArrayRef& to, const ArrayRef& out);

/// It has no derivative with respect to `edges`.
Value rebin(const Value& in, const Value& edges, const Value& to);

namespace detail::spectra {
void add_rebin_op(Registry& registry);
}

}  // namespace knode
