#pragma once

// Inputs whose numbers are not doubles.

#include <knode/core/number_array_ref.hpp>
#include <knode/graph/graph.hpp>

namespace knode {

/// Graph::external for any type of number. `top_k`, `kth_value` and `quantile` work on the array as
/// it is. For other nodes it is converted to doubles on the device, once, and an integer that no
/// double equals is a fault.
Value external_numbers(Graph& graph, const std::string& name, const ConstNumberArrayRef& array);

namespace detail::arrays {

/// Copies an array on the device into one of another type, by static_cast.
void convert(const Context& context, const ConstNumberArrayRef& in, const NumberArrayRef& out);

/// The memory of a value, and the type of the numbers in it.
struct Stored {
  Value value;
  NumberType type;

  /// `array` is that value's.
  ConstNumberArrayRef view(const ConstArrayRef& array) const {
    return {array.data, type, array.shape, array.batch};
  }
};

/// What a value is converted from, or else the value itself.
Stored stored_form(const Value& value);
/// The inverse. Only the result may go to nodes that take doubles.
Value as_doubles(const Stored& stored);

}  // namespace detail::arrays
}  // namespace knode
