#pragma once

// These functions select from one vector, of which each MPI rank has a slice on its device. The
// slices are in the order of the ranks, and may be empty. All ranks must make the same call. They
// wait for the device, and get the same result.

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

/// Finds the k best elements, best first. Each rank sends only its own k best.
Elements top_k_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice, Index k,
                            const SelectOptions& options = {});

/// These find the k-th best element and quantiles. The ranks exchange only histograms.
Elements kth_value_across_ranks(const ExecutionSpace& space, const ConstNumberArrayRef& slice,
                                Index k, const SelectOptions& options = {});
std::vector<double> quantile_across_ranks(const ExecutionSpace& space,
                                          const ConstNumberArrayRef& slice,
                                          const std::vector<double>& levels);

}  // namespace knode
