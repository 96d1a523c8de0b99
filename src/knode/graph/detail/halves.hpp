#pragma once

// Identifiers, such as track numbers, may need all 64 bits, which a double cannot hold. An op can
// take them as an array [n, 2] of their upper and lower halves.

#include <knode/core/host_array.hpp>

#include <cstdint>
#include <span>
#include <string>

namespace knode::detail::graph {

/// If a job's input has integers, the job also defines the name that this returns for their halves.
inline std::string halves_name(const std::string& input) { return input + " in halves"; }

inline HostArray to_halves(std::span<const Index> integers) {
  HostArray halves = HostArray::zeros({std::ssize(integers), 2});
  for (Index i = 0; i < std::ssize(integers); ++i) {
    halves[2 * i] = static_cast<double>(integers[i] >> 32);
    halves[2 * i + 1] = static_cast<std::uint32_t>(integers[i]);
  }
  return halves;
}

/// Both halves must be whole numbers, with magnitudes below 2^32.
inline Index from_halves(double upper, double lower) {
  return static_cast<Index>((static_cast<std::uint64_t>(static_cast<Index>(upper)) << 32) +
                            static_cast<std::uint64_t>(static_cast<Index>(lower)));
}

}  // namespace knode::detail::graph
