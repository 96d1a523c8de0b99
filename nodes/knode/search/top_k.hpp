#pragma once

// These functions select along the last axis of an array of 32-bit or 64-bit numbers. They are
// exact. The lower index wins a tie, and a NaN ranks last. A row must have fewer than 2^32
// elements.

#include <knode/core/number_array_ref.hpp>
#include <knode/graph/registry.hpp>

namespace knode {

struct SelectOptions {
  bool largest = true;
  /// The probability that one pass over a long row is enough. Like the seed, it changes only the
  /// time and the memory that are needed.
  double confidence = 0.999;
  std::uint64_t seed = 0;
};

/// Where the results go. Any array may be null. The indices must be 64-bit integers or doubles.
struct SelectResults {
  NumberArrayRef values;  ///< of the input's type
  NumberArrayRef indices;
  /// For each row, the number of pairs of pivots that were tried, plus 1 if the selection was then
  /// made without pivots.
  NumberArrayRef passes;
};

/// Finds the k best elements of each row, best first. An input of [..., n] gives [..., k].
void top_k(const Context& context, const ConstNumberArrayRef& in, Index k,
           const SelectResults& results, const SelectOptions& options = {});

/// Finds the k-th best element of each row, for k from 1 to n. An input of [..., n] gives [...].
void kth_value(const Context& context, const ConstNumberArrayRef& in, Index k,
               const SelectResults& results, const SelectOptions& options = {});

/// Finds each row's quantiles for levels from 0 to 1. An input of [..., n] gives [..., levels]. The
/// quantiles are interpolated linearly, as NumPy's are by default. A NaN is a fault.
void quantile(const Context& context, const ConstNumberArrayRef& in,
              const std::vector<double>& levels, const ArrayRef& out);

struct Selected {
  Value values, indices;
};

/// These add the same selections to a graph. The values of the first two have a derivative.
Selected top_k(const Value& in, Index k, const SelectOptions& options = {});
Selected kth_value(const Value& in, Index k, const SelectOptions& options = {});
Value quantile(const Value& in, const std::vector<double>& levels);

namespace detail::search {
void add_selection_ops(Registry& registry);
}

}  // namespace knode
