#pragma once

// A fused kernel as CUDA source. It is made of opcodes, numbers and generated names alone.

#include <knode/fusion/detail/launch.hpp>

#include <string>

namespace knode::detail::fusion {

inline constexpr const char* kernel_name = "knode_fused";
inline constexpr int compiled_block = 128;

/// What the source depends on, beside the programs. The outermost extent is not part of it, so one
/// kernel serves samples of any size.
std::vector<Index> signature(const Launch& launch);

Specialization printed_specialization(const Launch& launch);

/// The programs must have been made with `printed_specialization`.
std::string print_source(const Programs& programs, const Launch& launch);

/// The one argument of the printed kernel.
std::vector<std::int64_t> kernel_arguments(const Launch& launch);

}  // namespace knode::detail::fusion
