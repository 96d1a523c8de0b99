// usage: knode-benchmarks WORKLOAD/SIZE... [Google Benchmark's and Kokkos's flags]
//
// The time that it reports is the median wall-clock time of one call.

#include "workload.hpp"

#include <knode/core/runtime.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace {

using namespace knode;

double median_seconds(const perf::Call& call) {
  const auto once = [&] {
    const auto start = std::chrono::steady_clock::now();
    call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // The first call is direct and the second is captured; from the third on, they are replays.
  once();
  once();
  const double seconds = once();
  std::vector<double> times(
      seconds > 1 ? 3 : static_cast<std::size_t>(std::clamp(0.1 / seconds, 9.0, 1001.0)));
  std::ranges::generate(times, once);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const Runtime runtime(argc, argv);
  benchmark::Initialize(&argc, argv);
  perf::Workloads workloads = perf::ceilings();
  workloads.merge(perf::transformations());
  workloads.merge(perf::spectra());
  workloads.merge(perf::likelihoods());
  workloads.merge(perf::daya_bay());
  workloads.merge(perf::many_parameters());
  workloads.merge(perf::tracks());
  workloads.merge(perf::selections());
  workloads.merge(perf::neighbours());
  workloads.merge(perf::cooccurrences());
  detail::require(argc > 1, "name WORKLOAD/SIZE",
                  detail::suggestion("", detail::keys_of(workloads)));

  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::string name = word.substr(0, word.find('/'));
    const double size = detail::parse_number(word.substr(word.find('/') + 1)).value_or(0);
    detail::require(workloads.contains(name) && size >= 1, "'", word, "' is no WORKLOAD/SIZE",
                    detail::suggestion(name, detail::keys_of(workloads)));
    // Set up only when its turn comes, so that one workload's arrays are in memory at a time.
    const auto measure = [set_up = workloads[name], size](benchmark::State& state) {
      perf::counters.clear();
      const perf::Call call = set_up(static_cast<Index>(size));
      state.counters.insert(perf::counters.begin(), perf::counters.end());
      while (state.KeepRunning()) state.SetIterationTime(median_seconds(call));
    };
    benchmark::RegisterBenchmark(word.c_str(), measure)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
} catch (const std::exception& error) {
  std::cerr << "knode-benchmarks: " << error.what() << '\n';
  return 1;
}
