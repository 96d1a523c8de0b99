// The driver under the programs that start tasks.

#include "support/support.hpp"

#include <sched.h>

namespace knode::test {

TEST_CASE("tasks that MPI does not join get a warning", "[parallel]") {
  for (const char* variables :
       {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0", "SLURM_PROCID=2", "PMIX_RANK=1"}) {
    CHECK_THAT(run_or_fail(text(variables, " knode ops exp")).err,
               ContainsSubstring("warning") && ContainsSubstring("each repeats the whole job"));
  }
  // A batch script has the first two, and runs its commands once.
  for (const char* variables :
       {"SLURM_NTASKS=4 SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1", "PMI_SIZE=1"})
    CHECK(run_or_fail(text(variables, " knode ops exp")).err.empty());

  const Finished other_library = shell("PMI_SIZE=3 PMI_RANK=1 knode ops exp");
  CHECK(other_library.status == (has_mpi ? 0 : 2));
  CHECK_THAT(other_library.err,
             ContainsSubstring(has_mpi ? "warning: PMI_SIZE=3" : "cannot run on several ranks"));
}

TEST_CASE("tasks that MPI joins get no warning", "[parallel]") {
  const std::string command = "SLURM_STEP_NUM_TASKS=2 " + mpirun(2) + "knode ops exp";
  CHECK(run_or_fail(command).err.empty());
}

TEST_CASE("a single task runs one program after another", "[parallel]") {
  const std::string once = run_or_fail(mpirun(1) + "knode info").out;
  CHECK(run_or_fail(mpirun(1) + "sh -c 'knode info && knode info'").out == once + once);
}

TEST_CASE("ranks that may run on the same cores divide them", "[parallel]") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
  std::vector<std::string> cores;
  for (int core = 0; core < CPU_SETSIZE && cores.size() < 2; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(std::to_string(core));
  }
  const std::string info =
      text("--bind-to none taskset -c ", detail::join(cores, ","), " knode info");
  const std::string out = run_or_fail("unset OMP_NUM_THREADS; " + mpirun(2) + info).out;
  CHECK_THAT(out, ContainsSubstring(on_gpu ? "ranks: 2" : "threads:  1\n"));
}

}  // namespace knode::test
