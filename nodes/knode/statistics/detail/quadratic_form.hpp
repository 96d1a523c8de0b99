#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::statistics {

/// Returns a square matrix with a scalar or a vector added to its diagonal.
Value plus_diagonal(const Value& matrix, const Value& diagonal);

/// Returns r^T V^-1 r for V = matrix + diagonal, of which only the lower triangle is read. It takes
/// two triangular solves. That suits a V that changes, because the derivative needs no inverse. The
/// vectors r and `diagonal` must have the same size.
Value quadratic_form(const Value& r, const Value& matrix, const Value& diagonal);

}  // namespace knode::detail::statistics
