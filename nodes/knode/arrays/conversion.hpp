#pragma once

// Inputs whose numbers are not doubles.

#include <knode/core/number_array_ref.hpp>
#include <knode/graph/graph.hpp>

namespace knode {

/// Like Graph::external, but for any type of number. `top_k`, `kth_value` and `quantile` work on
/// the array as it is. For other nodes the array is converted to doubles on the device, once. An
/// integer that a double cannot hold exactly is then a fault.
Value external_numbers(Graph& graph, const std::string& name, const ConstNumberArrayRef& array);

namespace detail::arrays {

/// Copies an array on the device into one of another type, by static_cast.
void convert(const Context& context, const ConstNumberArrayRef& in, const NumberArrayRef& out);

/// The memory of a value, and the type of the numbers in it.
struct Stored {
  Value value;
  NumberType type;

  /// Returns the array of `value` with its true type of number.
  ConstNumberArrayRef view(const ConstArrayRef& array) const {
    return {array.data, type, array.shape, array.batch};
  }
};

/// Returns the array that a value is converted from, or the value itself if it is not a conversion.
Stored stored_form(const Value& value);
/// Returns the stored array as doubles, which is the inverse of `stored_form`. Nodes that take
/// doubles must get this result, and not the stored value.
Value as_doubles(const Stored& stored);

}  // namespace detail::arrays
}  // namespace knode
