#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Counts the values, or sums their weights unless `weights` is null. As in NumPy, a bin holds
/// its lower edge, the last bin its upper edge too, and values outside are left out. A NaN, or
/// edges that decrease, are faults.
void histogram(const Context& context, const ConstArrayRef& values, const ConstArrayRef& edges,
               const ConstArrayRef& weights, const ArrayRef& out);

void bin_centers(const Context& context, const ConstArrayRef& edges, const ArrayRef& out);

/// It has a derivative with respect to the weights only.
Value histogram(const Value& values, const Value& edges, const Value& weights = {});
Value bin_centers(const Value& edges);

namespace detail::spectra {
void add_histogram_ops(Registry& registry);
}

}  // namespace knode
