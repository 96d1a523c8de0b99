#include <knode/core/detail/process.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace knode::detail {
namespace {

namespace fs = std::filesystem;

// Returns a file's first or second number, or infinity. The files say "max" or -1 for no limit.
double limit_in(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  double number = 0;
  for (int k = 0; k <= position; ++k) stream >> number;
  return stream && number > 0 ? number : infinity;
}

void tighten(ResourceLimits& limits, const fs::path& group) {
  limits.memory_bytes = std::min({limits.memory_bytes, limit_in(group / "memory.max"),
                                  limit_in(group / "memory.limit_in_bytes")});
  const auto tighten_cores = [&](double quota, double period) {
    if (std::isfinite(period)) limits.cores = std::min(limits.cores, quota / period);
  };
  tighten_cores(limit_in(group / "cpu.max"), limit_in(group / "cpu.max", 1));
  tighten_cores(limit_in(group / "cpu.cfs_quota_us"), limit_in(group / "cpu.cfs_period_us"));
}

}  // namespace

// Each line has the form ID:CONTROLLERS:PATH, where version 2 names no controllers. A container may
// see only its own group, at the top of the tree. The walk starts at the top, so it covers that
// case too.
ResourceLimits control_group_limits(const fs::path& root) {
  ResourceLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    tighten(limits, group);
    for (const fs::path& part : fs::path(path).relative_path()) tighten(limits, group /= part);
  }
  return limits;
}

int threads_within(int allowed, int sharing, double quota, int neighbours) {
  const int by_cores = allowed / sharing;
  return std::max(static_cast<int>(std::min<double>(by_cores, std::ceil(quota / neighbours))), 1);
}

void occupy_standard_descriptors() {
  // A new descriptor is the lowest that is free.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace knode::detail
