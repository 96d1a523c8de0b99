#pragma once

// The interface of the shapes in pdf/shapes. A shape is a function of one observable that is not
// yet normalised. Each shape has a `name`, the `keys` of its settings, a constructor from a Setup,
// and `valid()`. If `valid()` is false, the user gets the text `demand` as the reason. A shape that
// is not smooth everywhere also has `kinks(use)`, which calls use(x) at each kink.
//
// There are two kinds of shape. gauss.hpp is an example of a PositiveShape, and polynomial.hpp is
// an example of a ListShape.

#include <knode/expression/detail/instruction.hpp>
#include <knode/pdf/detail/dual.hpp>

#include <array>
#include <type_traits>

namespace knode::detail::pdf {

/// The value amplitude * e^exponent. The exponents of a species' factors are added, so that the
/// species needs only one exp.
struct Density {
  double amplitude = 1;
  double exponent = -0.0;  ///< which, unlike 0, the compiler may leave out of a sum
};

/// The positions of a formula's two programs in the array of all instructions.
struct Programs {
  int value = 0, slopes = 0, end = 0;
};

/// The arguments of a shape's constructor.
struct Setup {
  /// The values of the keys, one after another.
  const double* p;
  int count;
  /// The observable's range.
  double low, high;
  const expression::Instruction* code;
  Programs programs;
};

/// A shape that is never negative, with one number for each key. It is constructed once for each
/// evaluation, holds at most 8 doubles, and has
///   Density at(double x) const;
///   void log_slopes(double x, double* slopes) const;  the derivatives of its logarithm
///   template <class T> Scaled<T> area(const T* p, double a, double b) const;  for a < b
/// Without `area` it is integrated by quadrature.
struct alignas(16) PositiveShape {
  static constexpr bool positive = true;
  /// Whether the shape is costly in a kernel. A GPU runs a model without heavy shapes in a leaner
  /// kernel.
  static constexpr bool heavy = false;
};

/// A shape whose settings are lists, and which works on W events at a time. It has
///   at<W>(x, use), which calls use(k, value) for each event k, never with -0;
///   slopes<W>(x, emit), which calls emit(i, slope) for each number i, to be called as slope(k);
///   double area(double a, double b, double* slopes) const;  where `slopes` may be null
struct ListShape {
  static constexpr bool positive = false;
  static constexpr bool heavy = false;
  static constexpr const char* demand = "";
  KNODE_INLINE static bool valid() { return true; }
};

/// Returns a or b. Unlike the branches of `?:`, both arguments are always computed, so a loop can
/// be vectorised.
KNODE_INLINE double chosen(bool condition, double a, double b) { return condition ? a : b; }
KNODE_INLINE double kept_if(bool condition, double value) { return chosen(condition, value, 0); }

/// Returns weight * value, or 0 if the weight is 0. An event of weight 0 may have any value, even
/// NaN.
KNODE_INLINE double times(double weight, double value) {
  return kept_if(weight != 0, weight * value);
}

/// Calls body(0) to body(count - 1), with arguments that are compile-time constants.
template <int count, class Body>
KNODE_INLINE void unrolled(Body body) {
  if constexpr (count > 1) unrolled<count - 1>(body);
  body(std::integral_constant<int, count - 1>());
}

/// Calls body(k) for W independent events: in registers on a GPU, and as a vector loop on a CPU.
template <int W, class Body>
KNODE_INLINE void each(Body body) {
#if defined(__CUDA_ARCH__)
#pragma unroll
#elif !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
  for (int k = 0; k < W; ++k) body(k);
}

}  // namespace knode::detail::pdf
