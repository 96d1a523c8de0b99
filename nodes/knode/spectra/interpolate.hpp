#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

struct Interpolation {
  enum class Method {
    linear,
    exponential  ///< linear in ln y
  };
  enum class Outside { extrapolate, nearest, constant };

  Method method = Method::linear;
  Outside outside = Outside::extrapolate;
  double fill = 0;  ///< the value outside the knots, for Outside::constant
};

/// Evaluates the curves `y`, of shape [..., knots], at the points `at`, which may have any shape.
/// The result has the leading axes of `y`, followed by the axes of `at`. The knots `x` must
/// increase. A point on the first or the last knot counts as inside.
void interpolate(const Context& context, const ConstArrayRef& x, const ConstArrayRef& y,
                 const ConstArrayRef& at, const ArrayRef& out, const Interpolation& settings = {});

/// Adds the same operation to a graph, with derivatives with respect to all three arrays.
Value interpolate(const Value& x, const Value& y, const Value& at,
                  const Interpolation& settings = {});

namespace detail::spectra {
void add_interpolate_op(Registry& registry);
}

}  // namespace knode
