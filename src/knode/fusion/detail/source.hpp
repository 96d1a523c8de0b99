#pragma once

// Prints a fused kernel as CUDA source. The source contains only operations, numbers and generated
// names.

#include <knode/fusion/detail/launch.hpp>

#include <string>

namespace knode::detail::fusion {

inline constexpr const char* kernel_name = "knode_fused";
inline constexpr int compiled_block = 128;

/// Returns everything that the source depends on, apart from the programs. The outermost extent is
/// not included, so one kernel serves samples of any size.
std::vector<Index> signature(const Launch& launch);

Specialization printed_specialization(const Launch& launch);

/// Returns the source. The programs must have been made with `printed_specialization`.
std::string print_source(const Programs& programs, const Launch& launch);

/// Returns the words of the printed kernel's only argument.
std::vector<std::int64_t> kernel_arguments(const Launch& launch);

}  // namespace knode::detail::fusion
