#pragma once

// The product of two bit matrices, in each of its forms.

#include <knode/core/context.hpp>
#include <knode/core/detail/portable.hpp>

#include <bit>
#include <cstdint>
#include <vector>

namespace knode::detail::bits {

/// Rows of words, `stride` apart.
struct BitRows {
  const std::uint64_t* data;
  Index count, stride;

  /// Any row beyond the end is the last row, so that a register tile needs no special case there.
  KNODE_INLINE const std::uint64_t* operator[](Index row) const {
    return data + (row < count ? row : count - 1) * stride;
  }
};

/// Sets or adds to out[i, j] the popcount of a[i] AND b[j], over all their `stride` words.
struct BitProduct {
  BitRows a, b;
  double* out;
  bool accumulate = false;

  KNODE_INLINE Index words() const { return a.stride; }
  KNODE_INLINE bool is_symmetric() const { return a.data == b.data && a.count == b.count; }
  /// Whether a block that ends before this column is left to its mirror image.
  KNODE_INLINE bool skips(Index first_row, Index end_column) const {
    return is_symmetric() && end_column <= first_row;
  }

  /// Calls write(element) for (i, j) and its mirror image, unless that is another's task.
  template <class Write>
  KNODE_INLINE void elements(Index i, Index j, Write write) const {
    if (i >= a.count || j >= b.count || (is_symmetric() && j < i)) return;
    write(out[i * b.count + j]);
    if (is_symmetric() && j > i) write(out[j * b.count + i]);
  }
};

/// No form counts more words than this in 32 bits.
inline constexpr Index most_words_in_a_count = Index{1} << 24;

/// Adds to a square of counts in the portable way. Each word that is loaded serves `side` products.
template <int side, class Count>
KNODE_INLINE void count_square(const BitRows& a, Index i, const BitRows& b, Index j, Index words,
                               Count (&counts)[side][side]) {
  const std::uint64_t *left[side], *right[side];
  KNODE_UNROLL
  for (int k = 0; k < side; ++k) left[k] = a[i + k], right[k] = b[j + k];
  for (Index w = 0; w < words; ++w) {
    KNODE_UNROLL
    for (int r = 0; r < side; ++r) {
      KNODE_UNROLL
      for (int c = 0; c < side; ++c) {
#ifdef __CUDA_ARCH__
        counts[r][c] += __popcll(left[r][w] & right[c][w]);
#else
        counts[r][c] += std::popcount(left[r][w] & right[c][w]);
#endif
      }
    }
  }
}

/// A CPU's way to add the counts of up to `height` by `width` rows, over up to `depth` words, to a
/// block of that size.
struct HostForm {
  const char* name;
  int height, width, depth;
  void (*count)(const BitRows& a, const BitRows& b, int words, std::uint32_t* block);
};

/// Returns the forms that this CPU can run, the fastest first. They are chosen at run time, since
/// no level of x86-64 promises AVX-512's popcount.
const std::vector<HostForm>& host_forms();
std::vector<HostForm> x86_forms();

/// Computes a product in host memory. It waits for the threads, but not for a GPU.
void count_on_host(const ExecutionSpace& space, const BitProduct& product,
                   const HostForm& form = host_forms().front());

/// The ways in which a GPU can count, from the slowest to the fastest. The last two use tensor
/// cores: `mma` from sm_80 on, and `wgmma` on sm_90.
enum class DeviceForm { portable, mma, wgmma };

/// Uses the fastest form up to `limit` that the device can run. In a CPU build, any limit above
/// `portable` means the fastest HostForm.
void count_on_device(const Context& context, const BitProduct& product,
                     DeviceForm limit = DeviceForm::wgmma);

/// Returns false if the device has no tensor cores for bits, or too little shared memory.
bool count_on_tensor_cores(const Context& context, const BitProduct& product, DeviceForm limit);
inline constexpr const char* mma_label = "knode::cooccurrence::tensor_cores";
inline constexpr const char* wgmma_label = "knode::cooccurrence::wgmma";

}  // namespace knode::detail::bits
