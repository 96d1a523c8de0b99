#pragma once

#include <knode/pdf/detail/shape.hpp>

namespace knode::detail::pdf::shapes {

/// exp(slope x).
struct Exponential : PositiveShape {
  static constexpr const char* name = "exponential";
  static constexpr std::array keys{"slope"};
  static constexpr const char* demand = "";

  double slope;
  double origin;  ///< the end of the range where it is largest, so that no digits cancel there

  KNODE_INLINE explicit Exponential(const Setup& s)
      : slope(s.p[0]), origin(slope > 0 ? s.high : s.low) {}
  KNODE_INLINE static bool valid() { return true; }

  KNODE_INLINE Density at(double x) const { return {1, slope * (x - origin)}; }
  KNODE_INLINE void log_slopes(double x, double* slopes) const { slopes[0] = x - origin; }

  template <class T>
  KNODE_INLINE Scaled<T> area(const T* p, double a, double b) const {
    const T fall = (slope > 0 ? -p[0] : p[0]) * (b - a);
    return scaled((b - a) * exprel(fall), p[0] * ((slope > 0 ? b : a) - origin));
  }
};

}  // namespace knode::detail::pdf::shapes
