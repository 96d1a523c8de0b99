// usage: knode-time-job JOB BATCH [CALLS] [Kokkos's flags]
//
// Times the value and the gradient of a job's objective, from host to host, with every free
// parameter changed in each call. It prints one JSON object, with the median of 21 calls or of
// CALLS.

#include <knode/core/activity.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/io/job.hpp>
#include <knode/nodes.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace {

using namespace knode;

template <class Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median_call(Evaluator& evaluator, std::size_t calls) {
  const std::vector<double> point = evaluator.point();
  std::vector<double> rows(point.size() * evaluator.batch()), times;
  for (std::size_t call = 1; call <= calls + 2; ++call) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = point[i % point.size()] * (1 + 1e-9 * static_cast<double>(call + i % 97));
    const double time = milliseconds([&] {
      evaluator.set_points(rows);
      evaluator.gradient();
    });
    // From the third call on, a GPU replays its launches.
    if (call > 2) times.push_back(time);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const Runtime runtime(argc, argv);
  detail::require(argc == 3 || argc == 4, "name a JOB and a BATCH");
  const std::size_t calls = argc == 4 ? std::max(1L, std::stol(argv[3])) : 21;
  const io::Job job(argv[1], builtin_ops());
  const EvaluatorOptions options{.batch = std::stol(argv[2]), .gradient = true};

  std::optional<Evaluator> evaluator;
  std::optional<Activity> activity(std::in_place);
  Evaluation first;
  const double first_call =
      milliseconds([&] { first = evaluator.emplace(job.graph(), options).gradient(); });
  const auto bytes = activity->bytes(Event::Kind::allocation);
  activity.reset();
  if (!first.faults.empty()) throw ComputeError(first.faults[0].message);
  std::cout
      << fmt::format(
             R"({{"objective": {}, "gradient": [{}], "first_ms": {}, "bytes": {}, "ms": {}}})",
             first.objective[0],
             fmt::join(std::span(first.gradient).first(evaluator->variables().size()), ", "),
             first_call, bytes, median_call(*evaluator, calls))
      << '\n';
} catch (const std::exception& error) {
  std::cerr << "knode-time-job: " << error.what() << '\n';
  return 1;
}
