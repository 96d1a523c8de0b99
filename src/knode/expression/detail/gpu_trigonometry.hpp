#pragma once

// The sine and the cosine for expressions on a GPU. Unlike CUDA's own, they have no branch, so the
// work of several elements can overlap. The code is a macro because the interpreter compiles it,
// while the source printer needs its text. `storage` is the storage specifier of the coefficients.
//
// The argument is reduced by multiples of pi / 2, which is held in three parts. The polynomials are
// Chebyshev fits up to pi / 4. Below 2^30 the results are within 2 units in the last place.

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a keyword
#define KNODE_GPU_TRIGONOMETRY(storage)                                                            \
  struct SineCosine {                                                                              \
    double sine, cosine;                                                                           \
  };                                                                                               \
  __device__ __forceinline__ bool is_near(double x) {                                              \
    return (__double2hiint(x) & 0x7fffffff) < 0x41d00000;                                          \
  }                                                                                                \
  __device__ __forceinline__ double with_sign_of_quadrant(double x, unsigned quadrant) {           \
    return __hiloint2double(__double2hiint(x) ^ (quadrant << 30 & 0x80000000), __double2loint(x)); \
  }                                                                                                \
  namespace trig {                                                                                 \
  storage double two_by_pi = 0x1.45f306dc9c883p-1, half_pi0 = 0x1.921fb54442d18p+0,                \
                 half_pi1 = 0x1.1a62633145c07p-54, half_pi2 = -0x1.f1976b7ed8fbcp-110;             \
  storage double s13 = 0x1.5e0af186af6e1p-33, s11 = -0x1.ae600a926c899p-26,                        \
                 s9 = 0x1.71de37961e4c6p-19, s7 = -0x1.a01a019e8357dp-13,                          \
                 s5 = 0x1.1111111110bb1p-7, s3 = -0x1.5555555555555p-3;                            \
  storage double c14 = -0x1.907d7aebd5de5p-37, c12 = 0x1.1eeb68b109172p-29,                        \
                 c10 = -0x1.27e4fa17a41b4p-22, c8 = 0x1.a01a019f4e867p-16,                         \
                 c6 = -0x1.6c16c16c16966p-10, c4 = 0x1.5555555555555p-5;                           \
  }                                                                                                \
  __device__ __forceinline__ SineCosine near_sine_cosine(double x) {                               \
    using namespace trig;                                                                          \
    const double shifted = fma(x, two_by_pi, 0x1.8p52), k = shifted - 0x1.8p52;                    \
    const unsigned quadrant = __double2loint(shifted);                                             \
    const double r = fma(-k, half_pi2, fma(-k, half_pi1, fma(-k, half_pi0, x))), z = r * r;        \
    double s = fma(z, fma(z, fma(z, fma(z, fma(z, s13, s11), s9), s7), s5), s3);                   \
    s = fma(r * z, s, r);                                                                          \
    double c = fma(z, fma(z, fma(z, fma(z, fma(z, c14, c12), c10), c8), c6), c4);                  \
    c = fma(z, fma(z, c, -0.5), 1.0);                                                              \
    const bool is_odd = (quadrant & 1) != 0;                                                       \
    return {with_sign_of_quadrant(is_odd ? c : s, quadrant),                                       \
            with_sign_of_quadrant(is_odd ? s : c, quadrant + 1)};                                  \
  }                                                                                                \
  __device__ __noinline__ inline SineCosine far_sine_cosine(double x) {                            \
    SineCosine both;                                                                               \
    ::sincos(x, &both.sine, &both.cosine);                                                         \
    return both;                                                                                   \
  }                                                                                                \
  __device__ __forceinline__ SineCosine sine_cosine(double x) {                                    \
    return is_near(x) ? near_sine_cosine(x) : far_sine_cosine(x);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
