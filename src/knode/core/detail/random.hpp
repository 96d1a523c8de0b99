#pragma once

// Counter-based random numbers: each is a function of the seed and of its place, so it is the same
// whichever thread, batch or rank draws it.

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

#define R123_CUDA_DEVICE KNODE_HOST_DEVICE
#define R123_USE_SSE 0
#include <Random123/philox.h>

namespace knode::detail {

/// Number `draw` of an element, uniform between 0 and 1 and never either.
KNODE_INLINE double uniform(std::uint64_t seed, Index element, std::uint32_t draw) {
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  const philox4x32_ctr_t counter{{low(element), low(element >> 32), draw, 0}};
  const philox4x32_ctr_t bits = philox4x32_R(10, counter, {{low(seed), low(seed >> 32)}});
  return (static_cast<double>(std::uint64_t{bits.v[0]} << 20 | bits.v[1] >> 12) + 0.5) * 0x1p-52;
}

}  // namespace knode::detail
