#pragma once

// The stepper is written once for a `Real`, which is a double or a Pack of one track in each SIMD
// lane. Comparisons give a bool or a mask, and `mask ? a : b` chooses lane by lane.

#include <knode/config.hpp>
#include <knode/core/detail/gpu_math.hpp>

#include <type_traits>

// A CPU reads one lane from memory more cheaply than from a register.
#ifdef __CUDACC__
#define KNODE_LANE_BY_LANE
#else
#define KNODE_LANE_BY_LANE _Pragma("GCC unroll 1")
#endif

namespace knode::detail::tracking {

template <class Real>
using MaskOf = decltype(Real() < Real());

template <class Real>
struct LaneTypes {
  static constexpr int count = 1;
  using Single = float;
  using Whole = int;
};

template <class Real>
inline constexpr int lanes_of = LaneTypes<Real>::count;

template <class Real, class Number>
KNODE_INLINE Real splat(Number value) {
  if constexpr (std::is_arithmetic_v<Real>) {
    return value;
  } else {
    return value - Real();
  }
}

/// To another type with as many lanes.
template <class To, class From>
KNODE_INLINE To convert(From x) {
#ifndef KNODE_BACKEND_CUDA
  if constexpr (!std::is_arithmetic_v<To>) {
    return __builtin_convertvector(x, To);
  } else
#endif
  {
    return static_cast<To>(x);
  }
}

KNODE_INLINE bool any(bool mask) { return mask; }
KNODE_INLINE double magnitude(double x) { return std::abs(x); }
KNODE_INLINE float magnitude(float x) { return std::abs(x); }
KNODE_INLINE double rounded_down(double x) { return std::floor(x); }
KNODE_INLINE double root(double x) { return quick_sqrt(x); }
KNODE_INLINE double over(double a, double b) { return quick_divide(a, b); }

template <class Real>
KNODE_INLINE auto lane(const Real& x, [[maybe_unused]] int l) {
  if constexpr (std::is_arithmetic_v<Real>) {
    return x;
  } else {
    return x[l];
  }
}

template <class Real, class Number>
KNODE_INLINE void set_lane(Real& x, [[maybe_unused]] int l, Number value) {
  if constexpr (std::is_arithmetic_v<Real>) {
    x = value;
  } else {
    x[l] = value;
  }
}

#ifdef KNODE_BACKEND_CUDA

using Pack = double;

#else

#if defined(__AVX512F__)
inline constexpr int pack_bytes = 64;
#elif defined(__AVX__)
inline constexpr int pack_bytes = 32;
#else
inline constexpr int pack_bytes = 16;
#endif

using Pack = double __attribute__((vector_size(pack_bytes)));

template <>
struct LaneTypes<Pack> {
  static constexpr int count = pack_bytes / sizeof(double);
  using Single = float __attribute__((vector_size(pack_bytes / 2)));
  using Whole = int __attribute__((vector_size(pack_bytes / 2)));
};

KNODE_INLINE bool any(const MaskOf<Pack>& mask) {
  auto bits = mask[0];
  for (int l = 1; l < lanes_of<Pack>; ++l) bits |= mask[l];
  return bits != 0;
}

KNODE_INLINE Pack magnitude(Pack x) { return x < 0 ? -x : x; }
KNODE_INLINE Pack over(Pack a, Pack b) { return a / b; }

KNODE_INLINE Pack rounded_down(Pack x) {
#pragma omp simd
  for (int l = 0; l < lanes_of<Pack>; ++l) x[l] = std::floor(x[l]);
  return x;
}

KNODE_INLINE Pack root(Pack x) {
#pragma omp simd
  for (int l = 0; l < lanes_of<Pack>; ++l) x[l] = std::sqrt(x[l]);
  return x;
}

#endif

/// If `a` is NaN, these give `b`.
template <class Real>
KNODE_INLINE Real least(Real a, Real b) {
  return a < b ? a : b;
}

template <class Real>
KNODE_INLINE Real most(Real a, Real b) {
  return a > b ? a : b;
}

#ifdef __CUDA_ARCH__
KNODE_INLINE float least(float a, float b) { return fminf(a, b); }
KNODE_INLINE float most(float a, float b) { return fmaxf(a, b); }
#endif

}  // namespace knode::detail::tracking
