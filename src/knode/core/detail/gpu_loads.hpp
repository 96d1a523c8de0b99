#pragma once

// nvcc loads each value just before its use, and prefers to recompute an address instead of keeping
// it in a register. That is slow where too few warps run to hide the latency. These functions make
// nvcc do such work once, and early. On the host they change nothing.

#include <knode/core/detail/portable.hpp>

#include <cstring>

namespace knode::detail {

/// Returns its argument, which nvcc then keeps in a register. The pointer must point into the
/// device's global memory.
template <class T>
KNODE_INLINE T* kept(T* pointer) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

KNODE_INLINE int kept(int value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

/// Reads 16 bytes with one instruction. The kernel must not change those bytes.
template <class T>
KNODE_INLINE T read_whole(const T& object) {
  static_assert(sizeof(T) == 16);
  static_assert(alignof(T) == 16);
#ifdef __CUDA_ARCH__
  const int4 words = __ldg(reinterpret_cast<const int4*>(&object));
  T copy;
  std::memcpy(&copy, &words, sizeof(T));
  return copy;
#else
  return object;
#endif
}

}  // namespace knode::detail
