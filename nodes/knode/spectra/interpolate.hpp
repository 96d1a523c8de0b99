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
  double fill = 0;  ///< the constant
};

/// The curves `y`, of shape [..., knots], at the points `at`, of any shape: the result has the
/// leading axes of `y` and then those of `at`. The knots `x` must increase; both ends are inside.
void interpolate(const Context& context, const ConstArrayRef& x, const ConstArrayRef& y,
                 const ConstArrayRef& at, const ArrayRef& out, const Interpolation& settings = {});

Value interpolate(const Value& x, const Value& y, const Value& at,
                  const Interpolation& settings = {});

namespace detail::spectra {
void add_interpolate_op(Registry& registry);
}

}  // namespace knode
