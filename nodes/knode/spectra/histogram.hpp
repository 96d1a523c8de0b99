#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

/// Counts the values in each bin, or sums their weights if `weights` is not null. As in NumPy, a
/// bin includes its lower edge, the last bin also includes its upper edge, and values outside the
/// edges are left out. A NaN is a fault, and so are edges that decrease.
void histogram(const Context& context, const ConstArrayRef& values, const ConstArrayRef& edges,
               const ConstArrayRef& weights, const ArrayRef& out);

/// Computes the midpoint of each bin.
void bin_centers(const Context& context, const ConstArrayRef& edges, const ArrayRef& out);

/// These add the same operations to a graph. A histogram has a derivative only with respect to the
/// weights.
Value histogram(const Value& values, const Value& edges, const Value& weights = {});
Value bin_centers(const Value& edges);

namespace detail::spectra {
void add_histogram_ops(Registry& registry);
}

}  // namespace knode
