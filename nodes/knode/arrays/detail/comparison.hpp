#pragma once

#include <knode/config.hpp>
#include <knode/core/number_array_ref.hpp>

namespace knode::detail::arrays {

/// Returns whether two device arrays have the same type, shape and bits. It waits for the device.
bool are_identical(const ExecutionSpace& space, const ConstNumberArrayRef& a,
                   const ConstNumberArrayRef& b);

}  // namespace knode::detail::arrays
