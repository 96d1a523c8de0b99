#pragma once

// What the commands and Python tell the user about scans, toys and intervals.

#include <knode/inference/interval.hpp>

namespace knode::detail::inference {

/// Returns a table of the bounds along each axis. `toys` is the number of toys at each point.
std::string interval_table(const IntervalResult& result, const Parameters& parameters, double level,
                           Index toys);

/// The number of items of a run that have no result, and the words that describe them.
struct Failures {
  Index failed, total;
  std::string what;

  /// Returns one warning, or none if no item has failed. Throws a ComputeError if all have failed.
  std::vector<std::string> warnings() const;
};

std::vector<Failures> failures_of(const ScanResult& result);
std::vector<Failures> failures_of(const ToyResult& result);
std::vector<Failures> failures_of(const IntervalResult& result, Index toys);

}  // namespace knode::detail::inference
