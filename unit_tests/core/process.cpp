#include "support/support.hpp"

#include <knode/core/detail/process.hpp>
#include <knode/core/runtime.hpp>

#include <sched.h>

#include <future>

namespace knode::test {
namespace {

detail::ResourceLimits limits_with(const std::map<std::string, std::string>& files) {
  const Folder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    root.write(name, content);
  }
  return detail::control_group_limits(root / "");
}

}  // namespace

TEST_CASE("the tightest limits of the control groups count", "[core]") {
  const auto nested = limits_with({{"proc/self/cgroup", "0::/batch/job:7/task\n"},
                                   {"sys/fs/cgroup/batch/memory.max", "8000000\n"},
                                   {"sys/fs/cgroup/batch/job:7/memory.max", "2000000\n"},
                                   {"sys/fs/cgroup/batch/job:7/cpu.max", "250000 100000\n"},
                                   {"sys/fs/cgroup/batch/job:7/task/memory.max", "max\n"},
                                   {"sys/fs/cgroup/batch/job:7/task/cpu.max", "max 100000\n"},
                                   {"sys/fs/cgroup/batch/other/memory.max", "1\n"}});
  CHECK(nested.memory_bytes == 2e6);
  CHECK(nested.cores == 2.5);

  // Version 1, in a container that sees its own group at the top.
  const auto container =
      limits_with({{"proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000000\n"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  CHECK(container.memory_bytes == 3e6);
  CHECK(container.cores == infinity);
  CHECK(limits_with({}).memory_bytes == infinity);
}

TEST_CASE("ranks divide the cores that they are allowed, and a quota", "[core]") {
  CHECK(detail::threads_within(8, 4, infinity, 4) == 2);  // four ranks in a cpuset of eight cores
  CHECK(detail::threads_within(8, 1, infinity, 4) == 8);  // each is bound to eight of its own
  CHECK(detail::threads_within(2, 5, infinity, 5) == 1);
  CHECK(detail::threads_within(64, 1, 2.5, 1) == 3);
  CHECK(detail::threads_within(64, 2, 8, 2) == 4);
}

TEST_CASE("a new thread gets back the cores that OpenMP has bound away", "[core]") {
  if (const char* cores = std::getenv("CORES_BEFORE_BINDING")) {
    CHECK(std::async(std::launch::async, detail::unbind_thread).get() == std::stoi(cores));
    return;
  }
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
  run_or_fail(text("OMP_PROC_BIND=spread OMP_PLACES=threads CORES_BEFORE_BINDING=",
                   CPU_COUNT(&allowed), " knode-tests 'a new thread gets back*'"));
}

TEST_CASE("a limit on the address space is the host's memory", "[core]") {
  if (on_gpu || is_sanitized) return;  // both reserve far more addresses than memory
  const Folder folder;
  check_failure("ulimit -v 2097152; OPENBLAS_NUM_THREADS=1 knode graph " +
                    folder.write("job.yaml", "inputs: {x: {linspace: [0, 1, 4e8]}}"),
                2, "needs 3.0 GiB, but the host has 2.0 GiB");
}

}  // namespace knode::test
