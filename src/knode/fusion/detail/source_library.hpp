#pragma once

#include <string_view>

namespace knode::detail::fusion {

/// Returns the source of the CUDA functions that every printed kernel may call. It must follow the
/// kernel's declarations.
std::string_view source_library();

}  // namespace knode::detail::fusion
