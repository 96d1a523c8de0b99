#pragma once

#include <limits>

namespace knode {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

namespace detail {
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
}

}  // namespace knode
