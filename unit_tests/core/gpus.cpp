// Every launch of the whole suite is held against the limits of other GPUs: see support/main.cpp.
// These cases check that table, and that it sees what the largest kernels ask for.

#include "support/gpu_limits.hpp"
#include "support/support.hpp"

#include <utility>

namespace knode::test {
namespace {

using Names = std::vector<std::string>;

std::map<std::string, detail::GpuLaunch> largest;

}  // namespace

TEST_CASE("the table of GPUs refuses what they cannot launch", "[core]") {
  CHECK(gpus_that_refuse({"fits", 256, 48 << 10, 255, 1}).empty());
  CHECK(gpus_that_refuse({"four blocks of 35 KiB", 256, 35 << 10, 64, 4}) ==
        Names{"V100", "T4", "sm_86", "sm_89", "sm_120"});
  CHECK(gpus_that_refuse({"four blocks of 44 KiB", 256, 44 << 10, 64, 4}) ==
        Names{"V100", "T4", "A100", "sm_86", "sm_89", "sm_120"});
  CHECK(gpus_that_refuse({"1536 threads", 256, 0, 40, 6}) == Names{"T4"});
  CHECK(gpus_that_refuse({"20 blocks", 32, 0, 32, 20}) == Names{"T4", "sm_86"});
  CHECK(gpus_that_refuse({"too many registers", 256, 0, 65, 4}).size() == 8);
  CHECK(gpus_that_refuse({"too much shared memory", 256, 49 << 10, 32, 1}).size() == 8);
}

TEST_CASE("the kernels with the most shared memory fit every supported GPU", "[core]") {
  if (!on_gpu) SKIP("it needs a GPU");
  Random random(1);
  Graph graph;
  const Value matrix = graph.constant(random.array({300, 300}));
  const Value points = graph.constant(random.array({100000, 3}));
  const std::vector<Value> results{transpose(matrix), top_k(reshape(points, {-1}), 5000).values,
                                   top_k(matrix, 10).values, knn(points, {}, 4).indices};
  const auto before = std::exchange(detail::gpu_launch_observer, [](const detail::GpuLaunch& next) {
    detail::GpuLaunch& known = largest[next.label];
    if (next.shared_bytes >= known.shared_bytes) known = next;
  });
  Evaluator(graph).compute(results);
  detail::gpu_launch_observer = before;

  int large = 0;
  for (const auto& [label, launch] : largest) {
    INFO(label << ": " << launch.shared_bytes << " bytes");
    CHECK(gpus_that_refuse(launch).empty());
    CHECK(launch.registers > 0);
    large += launch.shared_bytes > 16 << 10 ? 1 : 0;
  }
  CHECK(large >= 2);  // the transpose with dynamic shared memory, and selection with static
}

}  // namespace knode::test
