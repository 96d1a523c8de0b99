#pragma once

#include <knode/expression/functions.hpp>
#include <knode/pdf/model.hpp>

#include <string_view>

namespace knode::detail::density {

/// The value amplitude * e^exponent. A missing exponent stands for 0.
struct Factors {
  Expression amplitude = 1;
  std::optional<Expression> exponent;
};

/// Returns the function that a shape's `at` computes in pdf/shapes, with the same normalisation.
/// `p` has the settings. The result is empty for a shape that needs more than a short expression.
std::optional<Factors> plain_shape(std::string_view name, const Expression& x,
                                   const std::vector<Expression>& p, const Interval& range);

}  // namespace knode::detail::density
