#pragma once

// A graph holds the offsets and indices of compressed sparse rows as doubles, so they are checked
// before they are used as integers.

#include <knode/core/detail/portable.hpp>
#include <knode/core/shape.hpp>

#include <cmath>

namespace knode::detail::bits {

KNODE_INLINE bool is_whole_between(double x, double low, Index high) {
  return x >= low && x <= static_cast<double>(high) && x == std::floor(x);
}

}  // namespace knode::detail::bits
