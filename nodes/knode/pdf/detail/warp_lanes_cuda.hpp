#pragma once

// The Lanes of events.hpp on a GPU.

#include <knode/core/detail/gpu_math.hpp>
#include <knode/pdf/detail/sweep.hpp>

#include <Kokkos_Core.hpp>
#include <cuda_pipeline.h>

namespace knode::detail::pdf {

inline constexpr int warp_size = 32;

/// The working memory of a warp. The rows and the sums lie in shared memory, because whatever a
/// lane writes to local memory is written through to device memory.
struct WarpMemory {
  int lane;
  double *rows, *sums, *fault;
};

/// Each lane works on several events. Those events share each look-up of a factor, and keep the
/// arithmetic units busy between the look-ups.
template <Reach kernel_reach>
struct WarpLanes : WarpMemory {
  static constexpr Reach reach = kernel_reach;
  static constexpr int width = reach == Reach::everything ? 4 : 8, size = width * warp_size;
  /// Each sum is kept in this many parts. More of them take fewer shuffles, and more memory.
  static constexpr int parts = reach == Reach::everything ? 1 : 16;

  struct Row {
    double* first;
    KNODE_INLINE double& operator[](int k) const { return first[k * warp_size]; }
  };
  /// A volatile number stays out of the registers.
  using Rare = volatile double;

  KNODE_INLINE int place(int k) const { return k * warp_size + lane; }
  KNODE_INLINE Row row(int r) const { return {rows + r * size + lane}; }

  // Copies of 16 bytes bypass the first-level cache, which leaves that cache to the model's table.
  KNODE_INLINE void fetch([[maybe_unused]] int r, [[maybe_unused]] const double* from,
                          [[maybe_unused]] int count) const {
#ifdef __CUDA_ARCH__
    if (count < size || reinterpret_cast<std::uintptr_t>(from) % 16 != 0) {
      KNODE_NO_UNROLL
      for (int k = 0; k < width; ++k) row(r)[k] = from[min(place(k), count - 1)];
      return;
    }
    // Prefetch the lines that this warp is likely to need next. A hint beyond the end does no harm.
    constexpr int line = 16;
    if (lane < size / line)
      asm("prefetch.global.L2 [%0];" ::"l"(from + Sample::shortest_chunk + lane * line));
    double* to = rows + r * size + 2 * lane;
    from += 2 * lane;
    each<width / 2>([&](int k) {
      __pipeline_memcpy_async(to + 2 * k * warp_size, from + 2 * k * warp_size, 16);
    });
#endif
  }

  KNODE_INLINE static void synchronize() {
#ifdef __CUDA_ARCH__
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
#endif
  }

  template <int count = width, class Term>
  KNODE_INLINE void add(int slot, Term term) {
    double sum = -0.0;
    each<count>([&](int k) { sum += term(k); });
    add_from_lanes(slot, sum);
  }

  template <class Term>
  KNODE_INLINE void add_weighted(int slot, const double* weight, Term term) {
    double terms[width], sum = -0.0;
    each<width>([&](int k) { sum += weight[k] * (terms[k] = term(k)); });
    if (std::isnan(sum)) {
      sum = 0;
      each<width>([&](int k) { sum += weight[k] * kept_if(weight[k] != 0, terms[k]); });
    }
    add_from_lanes(slot, sum);
  }

  template <class Test>
  KNODE_INLINE static bool any(Test test) {
    bool found = false;
    each<width>([&](int k) { found |= test(k); });
#ifdef __CUDA_ARCH__
    found = __any_sync(~0U, found);
#endif
    return found;
  }

  KNODE_INLINE static void multiply_by_exp(double* amplitude, const double* exponent) {
    each<width>([&](int k) { amplitude[k] *= quick_exp(exponent[k]); });
  }

  KNODE_INLINE void record_fault(Index code) const {
    Kokkos::atomic_max(fault, SumsRef::fault_word(code));
  }

 private:
  KNODE_INLINE void add_from_lanes(int slot, double sum) {
#ifdef __CUDA_ARCH__
#pragma unroll
    for (int half = warp_size / 2; half >= parts; half /= 2) sum += __shfl_xor_sync(~0U, sum, half);
#endif
    if (lane < parts) sums[slot * parts + lane] += sum;
  }
};

}  // namespace knode::detail::pdf
