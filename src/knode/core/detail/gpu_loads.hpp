#pragma once

// nvcc reads each value just before its use, and would rather work an address out again than keep
// it. Where few warps are there to hide that, these make it do the work once, and early. On the
// host they change nothing.

#include <knode/core/detail/portable.hpp>

#include <cstring>

namespace knode::detail {

/// For a pointer into the device's memory.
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

/// Reads 16 bytes that the kernel does not change, with one instruction.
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
