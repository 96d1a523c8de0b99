#pragma once

// The operations of opcodes.hpp as functions of doubles.

#include <knode/core/detail/special_functions.hpp>
#include <knode/expression/detail/gpu_trigonometry.hpp>
#include <knode/expression/detail/opcodes.hpp>

#include <type_traits>

namespace knode::detail::expression {

KNODE_INLINE bool either_is_zero(double a, double b) { return (a == 0) | (b == 0); }

/// Returns a * b + c, which is rounded only once if the processor has a fast instruction for that.
KNODE_INLINE double multiply_add(double a, double b, double c) {
#if defined(FP_FAST_FMA) || defined(__CUDA_ARCH__)
  return ::fma(a, b, c);
#else
  return a * b + c;
#endif
}

#ifdef __CUDA_ARCH__
using ::fma;  // The fma of Expressions would hide it.
KNODE_GPU_TRIGONOMETRY(constexpr)
KNODE_INLINE double sine(double a) { return sine_cosine(a).sine; }
KNODE_INLINE double cosine(double a) { return sine_cosine(a).cosine; }
#else
/// The vector form of glibc's cosine can exceed 1 by rounding, which would make sqrt(1 - c^2) NaN.
KNODE_INLINE double within_one(double a) {
  const double below = 1 < a ? 1 : a;
  return -1 > below ? -1 : below;
}
KNODE_INLINE double sine(double a) { return within_one(::sin(a)); }
KNODE_INLINE double cosine(double a) { return within_one(::cos(a)); }
#endif

template <Opcode op>
struct Function;

#define KNODE_FUNCTION(name, count, price, strict, value, ...)          \
  template <>                                                           \
  struct Function<Opcode::name> {                                       \
    static constexpr int operands = count, cost = price;                \
    KNODE_INLINE double operator()(double a, [[maybe_unused]] double b, \
                                   [[maybe_unused]] double c) const {   \
      return value;                                                     \
    }                                                                   \
  };
KNODE_OPERATIONS(KNODE_FUNCTION)
#undef KNODE_FUNCTION

/// Calls use(f) with the Function that the opcode stands for.
template <class Use>
KNODE_INLINE void with_function(Opcode op, Use use) {
  switch (op) {
#define KNODE_CASE(name, ...) \
  case Opcode::name:          \
    return use(Function<Opcode::name>());
    KNODE_OPERATIONS(KNODE_CASE)
#undef KNODE_CASE
    default:
      return;
  }
}

}  // namespace knode::detail::expression
