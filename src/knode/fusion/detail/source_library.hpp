#pragma once

#include <string_view>

namespace knode::detail::fusion {

/// The CUDA functions that every printed kernel may call. They need the kernel's declarations.
std::string_view source_library();

}  // namespace knode::detail::fusion
