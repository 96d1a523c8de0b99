#pragma once

// What the commands and Python tell the user about scans, toys and intervals.

#include <knode/inference/interval.hpp>

namespace knode::detail::inference {

/// The bounds along each axis. There were `toys` at each point.
std::string interval_table(const IntervalResult& result, const Parameters& parameters, double level,
                           Index toys);

/// Items of a run that have no result.
struct Failures {
  Index failed, total;
  std::string what;

  /// Nothing if none has failed. It throws a ComputeError if all have.
  std::vector<std::string> warnings() const;
};

std::vector<Failures> failures_of(const ScanResult& result);
std::vector<Failures> failures_of(const ToyResult& result);
std::vector<Failures> failures_of(const IntervalResult& result, Index toys);

}  // namespace knode::detail::inference
