#pragma once

// The resources that the operating system gives this process.

#include <knode/core/numbers.hpp>

#include <filesystem>

namespace knode::detail {

/// The limits that a batch system or a container sets. A member is infinite if there is no limit.
struct ResourceLimits {
  double memory_bytes = infinity;
  double cores = infinity;  ///< the CPU time in each second, which need not be a whole number
};

/// Returns the tightest limits of this process's control groups and of their ancestors, for version
/// 1 or 2 of control groups. `root` is used in place of "/".
ResourceLimits control_group_limits(const std::filesystem::path& root = "/");

/// Returns the number of threads for each of several processes. `sharing` processes run on the same
/// `allowed` cores, and `neighbours` processes share a `quota` of CPU time.
int threads_within(int allowed, int sharing, double quota, int neighbours);

/// Opens /dev/null in place of a standard stream that is closed. The next file to be opened would
/// otherwise get that descriptor, and with it whatever is printed.
void occupy_standard_descriptors();

}  // namespace knode::detail
