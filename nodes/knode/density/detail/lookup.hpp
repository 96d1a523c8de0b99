#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::density {

/// Adds a node that evaluates a piecewise polynomial at each element of `position`.
///
/// `coefficients` is an array [cell, order] with the order 1, 2, 4 or 8. A row has the coefficients
/// of the rising powers of a coordinate that runs from -1 to 1 across the cell. With `edges`, the
/// cells lie between those edges. Without `edges`, cell k reaches from the position k to k + 1.
/// Beyond its ends, the function keeps the values that it has there.
Value add_lookup(const Value& coefficients, const Value& position, const Value& edges,
                 const std::optional<EventAxis>& events);

}  // namespace knode::detail::density
