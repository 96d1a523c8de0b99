#pragma once

// The stepper and the track fit are written once for a type `Real`. It is either a double, or a
// Pack, which has one track in each SIMD lane. A comparison gives a bool or a mask, and
// `mask ? a : b` chooses lane by lane.

#include <knode/config.hpp>
#include <knode/core/detail/gpu_math.hpp>

#include <concepts>
#include <type_traits>

#if defined(__SSE2__) && !defined(KNODE_BACKEND_CUDA)
#include <immintrin.h>
#endif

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

/// The type of single precision that has as many lanes as Real.
template <class Real>
using SingleOf = typename LaneTypes<Real>::Single;

/// Returns the same value in every lane.
template <class Real, class Number>
KNODE_INLINE Real splat(Number value) {
  if constexpr (std::is_arithmetic_v<Real>) {
    return value;
  } else {
    return value - Real();
  }
}

/// Returns the same truth value in every lane.
template <class Real>
KNODE_INLINE MaskOf<Real> all_if(bool condition) {
  return splat<Real>(condition ? 1.0 : 0.0) != 0;
}

/// Converts to another type that has as many lanes.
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

/// These have overloads for a Pack below. `root` is the square root, and `over` divides.
KNODE_INLINE bool any(bool mask) { return mask; }
KNODE_INLINE double magnitude(double x) { return std::abs(x); }
KNODE_INLINE float magnitude(float x) { return std::abs(x); }
KNODE_INLINE double rounded_down(double x) { return std::floor(x); }
KNODE_INLINE double root(double x) { return quick_sqrt(x); }
KNODE_INLINE float root(float x) { return std::sqrt(x); }
KNODE_INLINE float logarithm(float x) { return std::log(x); }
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
#if defined(__AVX512F__)
  return _mm512_test_epi64_mask(__m512i(mask), __m512i(mask)) != 0;
#elif defined(__AVX__)
  return _mm256_movemask_pd(__m256d(mask)) != 0;
#elif defined(__SSE2__)
  return _mm_movemask_pd(__m128d(mask)) != 0;
#else
  return (mask[0] | mask[1]) != 0;
#endif
}

KNODE_INLINE Pack magnitude(Pack x) { return x < 0 ? -x : x; }
KNODE_INLINE Pack over(Pack a, Pack b) { return a / b; }

KNODE_INLINE Pack rounded_down(Pack x) {
#pragma omp simd
  for (int l = 0; l < lanes_of<Pack>; ++l) x[l] = std::floor(x[l]);
  return x;
}

template <class Real>
requires std::same_as<Real, Pack> || std::same_as<Real, SingleOf<Pack>> KNODE_INLINE Real
root(Real x) {
#pragma omp simd
  for (int l = 0; l < lanes_of<Pack>; ++l) x[l] = std::sqrt(x[l]);
  return x;
}

/// Returns the logarithm of positive, normal numbers. Not every C library has a vector form for
/// single precision.
KNODE_INLINE SingleOf<Pack> logarithm(SingleOf<Pack> x) {
  using Single = SingleOf<Pack>;
  using Whole = LaneTypes<Pack>::Whole;
  constexpr int root_of_half = 0x3f3504f3, fraction_bits = 23;
  const Whole exponent = (Whole(x) - root_of_half) >> fraction_bits;
  const auto rest = Single(Whole(x) - exponent * (1 << fraction_bits));
  // ln r = 2 artanh((r - 1) / (r + 1)).
  const Single t = (rest - 1) / (rest + 1), s = t * t;
  return convert<Single>(exponent) * 0.69314718F +
         t * (2 + s * (2.0F / 3 + s * (2.0F / 5 + s * (2.0F / 7))));
}

#endif

/// Returns the largest of the lanes' values, which must be whole numbers.
template <class Real>
KNODE_INLINE int largest_of(const Real& counts) {
  double largest = lane(counts, 0);
  for (int l = 1; l < lanes_of<Real>; ++l)
    largest = lane(counts, l) > largest ? lane(counts, l) : largest;
  return static_cast<int>(largest);
}

/// `least` and `most` return the minimum and the maximum. If `a` is NaN, they return `b`.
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
