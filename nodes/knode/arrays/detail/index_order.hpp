#pragma once

// Checks and sorts indices. This work is a node of its own, so an Evaluator repeats it only when
// the indices change.

#include <knode/core/detail/batched.hpp>
#include <knode/graph/graph.hpp>

namespace knode::detail::arrays {

/// Returns the place in an axis that an index stands for. An index outside the axis gives 0, so
/// that kernels stay inside their arrays after a fault.
KNODE_INLINE Index place_of(double index, Index places) {
  const auto limit = static_cast<double>(places);
  const auto whole = static_cast<Index>(index >= -limit && index < limit ? index : 0);
  // This uses a mask, because the compiler would branch on the sign, which a CPU cannot predict.
  return whole + (places & (whole >> 63));
}

struct IndexOrder {
  /// The positions of the indices, sorted by their places and then by position.
  Value order;
  /// For each place, the start of its positions in `order`. A last element has the number of
  /// indices.
  Value starts;
};

/// Adds a node that has a fault unless all indices are whole and lie in an axis of `places`
/// elements. Without `sort`, its results are empty.
IndexOrder check_indices(const std::string& op, const Value& indices, Index places, bool sort);

}  // namespace knode::detail::arrays
