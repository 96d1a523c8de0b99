#pragma once

// Selection from one vector, of which each MPI rank has a slice on its device, in the order of the
// ranks. A slice may be empty. All ranks make the same call, wait, and get the same result.

#include <knode/search/top_k.hpp>

#include <cstring>

namespace knode {

/// Elements of the whole vector, on the host.
struct Elements {
  NumberType type;
  std::vector<std::byte> bytes;  ///< of their values
  std::vector<Index> indices;

  template <class T = double>
  T value(Index i) const {
    return detail::with_number_type(type, [&](auto number) {
      std::memcpy(&number, &bytes[i * sizeof(number)], sizeof(number));
      return static_cast<T>(number);
    });
  }
};

/// Only each rank's k best travel.
Elements top_k_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice, Index k,
                            const SelectOptions& options = {});

/// For these only histograms travel.
Elements kth_value_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice,
                                Index k, const SelectOptions& options = {});
std::vector<double> quantile_across_ranks(const ExecutionSpace& space,
                                          const ConstNumberArrayRef& slice,
                                          const std::vector<double>& levels);

}  // namespace knode
