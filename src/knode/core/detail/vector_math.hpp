#pragma once

// Tells GCC that glibc's libmvec has vector forms of these functions, so that loops which call
// them are vectorised. glibc's own header says so only under flags that would also change values.
// CMake checks which of them a program can link.

#include <knode/config.hpp>

#include <cmath>

#if KNODE_HAS_VECTOR_EXP && !defined(__CUDACC__) && !defined(__clang__)

#define KNODE_HAS_VECTOR_FORM __attribute__((simd("notinbranch")))

extern "C" {
KNODE_HAS_VECTOR_FORM double exp(double) noexcept;
KNODE_HAS_VECTOR_FORM double log(double) noexcept;
KNODE_HAS_VECTOR_FORM double sin(double) noexcept;
KNODE_HAS_VECTOR_FORM double cos(double) noexcept;
KNODE_HAS_VECTOR_FORM double pow(double, double) noexcept;
#if KNODE_HAS_VECTOR_ERFC
KNODE_HAS_VECTOR_FORM double tan(double) noexcept;
KNODE_HAS_VECTOR_FORM double asin(double) noexcept;
KNODE_HAS_VECTOR_FORM double acos(double) noexcept;
KNODE_HAS_VECTOR_FORM double atan(double) noexcept;
KNODE_HAS_VECTOR_FORM double atan2(double, double) noexcept;
KNODE_HAS_VECTOR_FORM double sinh(double) noexcept;
KNODE_HAS_VECTOR_FORM double cosh(double) noexcept;
KNODE_HAS_VECTOR_FORM double tanh(double) noexcept;
KNODE_HAS_VECTOR_FORM double expm1(double) noexcept;
KNODE_HAS_VECTOR_FORM double log1p(double) noexcept;
KNODE_HAS_VECTOR_FORM double log10(double) noexcept;
KNODE_HAS_VECTOR_FORM double log2(double) noexcept;
KNODE_HAS_VECTOR_FORM double erf(double) noexcept;
KNODE_HAS_VECTOR_FORM double erfc(double) noexcept;
#endif
}

#undef KNODE_HAS_VECTOR_FORM

#endif
