#pragma once

// A team is a group of neighbouring threads of a GPU's warp that work on one track or one vertex.
// On a CPU, a team is a single thread.

#include <knode/core/detail/block.hpp>

#include <cstring>

namespace knode::detail::tracking {

class Team {
 public:
  /// Makes the team of 2^shift threads to which the thread with this number belongs.
  KNODE_INLINE Team(Index thread, int shift)
      : shift_(shift), lane_(static_cast<int>(thread % Block::warp)) {}

  KNODE_INLINE int shift() const { return on_gpu ? shift_ : 0; }
  KNODE_INLINE int size() const { return 1 << shift(); }
  KNODE_INLINE int member() const { return lane_ & (size() - 1); }
  /// Returns the position of the team's first thread in the warp.
  KNODE_INLINE int first_lane() const { return lane_ - member(); }

  /// Waits for all members. Afterwards each member sees what the others have written.
  KNODE_INLINE void sync() const {
#ifdef __CUDA_ARCH__
    __syncwarp(mask());
#endif
  }

  /// Returns the `value` that the member `source` has passed.
  template <class T>
  KNODE_INLINE T from([[maybe_unused]] int source, T value) const {
#ifdef __CUDA_ARCH__
    int words[sizeof(T) / sizeof(int)];
    memcpy(words, &value, sizeof(T));
    KNODE_UNROLL
    for (int& word : words) word = __shfl_sync(mask(), word, source, size());
    memcpy(&value, words, sizeof(T));
#endif
    return value;
  }

  /// Returns whether the condition holds for every member.
  template <class Mask>
  KNODE_INLINE Mask all(Mask condition) const {
#ifdef __CUDA_ARCH__
    return __all_sync(mask(), condition) != 0;
#else
    return condition;
#endif
  }

  /// Replaces each number that sums.visit offers by its sum over the members.
  template <class Sums>
  KNODE_INLINE void add_up([[maybe_unused]] Sums& sums) const {
#ifdef __CUDA_ARCH__
    KNODE_NO_UNROLL
    for (int gap = size() / 2; gap > 0; gap /= 2)
      sums.visit([&](int, double& sum) { sum += __shfl_xor_sync(mask(), sum, gap); });
#endif
  }

 private:
  KNODE_INLINE unsigned mask() const { return ~0U >> (32 - size()) << first_lane(); }

  int shift_, lane_;
};

/// Waits for the whole block, and returns whether the condition holds for any of its threads.
KNODE_INLINE bool any_in_block(bool condition) {
#ifdef __CUDA_ARCH__
  return __syncthreads_or(condition) != 0;
#else
  return condition;
#endif
}

}  // namespace knode::detail::tracking
