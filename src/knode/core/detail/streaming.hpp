#pragma once

// CPU stores that bypass the cache. An ordinary scattered write first reads the cache line that it
// replaces, and no prefetcher can predict that read. Use these stores only for results that are
// larger than the cache.

#include <knode/core/shape.hpp>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace knode::detail {

/// Copies as std::copy_n does. Call `finish_streaming` before the block ends.
inline void stream_copy(const double* from, Index count, double* to) {
  Index i = 0;
#ifdef __SSE2__
  constexpr Index line = 8;
  for (; i < count && reinterpret_cast<std::uintptr_t>(to + i) % (line * sizeof(double)) != 0;
       ++i) {
    to[i] = from[i];
  }
  for (; i + line <= count; i += line) {
    for (Index k = i; k < i + line; k += 2) _mm_stream_pd(to + k, _mm_loadu_pd(from + k));
  }
#endif
  for (; i < count; ++i) to[i] = from[i];
}

inline void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace knode::detail
