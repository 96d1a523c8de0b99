#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::statistics {

/// A square matrix with a scalar or a vector added to its diagonal.
Value plus_diagonal(const Value& matrix, const Value& diagonal);

/// r^T V^-1 r for the lower triangle of V = matrix + diagonal, by two triangular solves. That suits
/// a V that changes: its derivative needs no inverse. The vectors r and `diagonal` are of one size.
Value quadratic_form(const Value& r, const Value& matrix, const Value& diagonal);

}  // namespace knode::detail::statistics
