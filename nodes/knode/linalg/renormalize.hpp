#pragma once

#include <knode/graph/registry.hpp>

namespace knode {

struct RenormalizeSettings {
  enum class Target { diagonal, offdiagonal };

  /// The band is abs(row - column) < diagonals.
  Index diagonals = 1;
  /// Whether the band or the rest is scaled.
  Target target = Target::diagonal;
  /// Whether to drop the lower triangle.
  bool upper = false;
};

/// Scales part of a matrix by a scalar, then makes each column sum to 1. A column that sums to 0
/// is not divided.
void renormalize(const Context& context, const ConstArrayRef& in, const ConstArrayRef& scale,
                 const ArrayRef& out, const RenormalizeSettings& settings = {});

Value renormalize(const Value& in, const Operand& scale, const RenormalizeSettings& settings = {});

namespace detail::linalg {
void add_renormalize_op(Registry& registry);
}

}  // namespace knode
