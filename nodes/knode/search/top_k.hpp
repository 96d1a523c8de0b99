#pragma once

// Selection along the last axis, of any numbers of 32 or 64 bits. It is exact. The lower index wins
// a tie, and a NaN ranks last. A row has fewer than 2^32 elements.

#include <knode/core/number_array_ref.hpp>
#include <knode/graph/registry.hpp>

namespace knode {

struct SelectOptions {
  bool largest = true;
  /// The chance that a row's first pivots hit. Like the seed, it changes only time and memory.
  double confidence = 0.999;
  std::uint64_t seed = 0;
};

/// Any of these may be null. Indices are 64-bit integers or doubles.
struct SelectResults {
  NumberArrayRef values;  ///< of the input's type
  NumberArrayRef indices;
  /// For each row, how many pairs of pivots it took, and 1 more if it was selected without them.
  NumberArrayRef passes;
};

/// The k best of each row, best first: [..., n] gives [..., k].
void top_k(const Context& context, const ConstNumberArrayRef& in, Index k,
           const SelectResults& results, const SelectOptions& options = {});

/// The last of those, for k from 1 to n: [..., n] gives [...].
void kth_value(const Context& context, const ConstNumberArrayRef& in, Index k,
               const SelectResults& results, const SelectOptions& options = {});

/// For levels from 0 to 1, [..., n] gives [..., levels]. It interpolates linearly, as NumPy does
/// by default. A NaN is a fault.
void quantile(const Context& context, const ConstNumberArrayRef& in,
              const std::vector<double>& levels, const ArrayRef& out);

struct Selected {
  Value values, indices;
};

/// The values have a derivative.
Selected top_k(const Value& in, Index k, const SelectOptions& options = {});
Selected kth_value(const Value& in, Index k, const SelectOptions& options = {});
Value quantile(const Value& in, const std::vector<double>& levels);

namespace detail::search {
void add_selection_ops(Registry& registry);
}

}  // namespace knode
