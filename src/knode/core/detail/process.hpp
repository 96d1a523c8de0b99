#pragma once

// What the operating system gives this process.

#include <knode/core/numbers.hpp>

#include <filesystem>

namespace knode::detail {

/// What a batch system or a container allows. Either is infinite if there is no limit.
struct ResourceLimits {
  double memory_bytes = infinity;
  double cores = infinity;  ///< the CPU time for each second, which need not be whole
};

/// The tightest limits of this process's control groups and of those above them, in version 1 or 2.
/// `root` stands for "/".
ResourceLimits control_group_limits(const std::filesystem::path& root = "/");

/// The threads for each of several processes. `sharing` of them run on the same `allowed` cores,
/// and `neighbours` of them share a quota of CPU time.
int threads_within(int allowed, int sharing, double quota, int neighbours);

/// Opens /dev/null in place of a standard stream that is closed. The next file to be opened would
/// otherwise get that descriptor, and with it whatever is printed.
void occupy_standard_descriptors();

}  // namespace knode::detail
