#pragma once

#include <knode/core/detail/text.hpp>
#include <knode/core/host_array.hpp>

#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <string>

namespace knode::perf {

/// One call of a workload. It returns when the device is done.
using Call = std::function<void()>;

/// Each sets a workload up at a size, checks its result against a naive loop, and returns its call.
using Workloads = std::map<std::string, std::function<Call(Index size)>>;

Workloads ceilings();
Workloads transformations();
Workloads spectra();
Workloads likelihoods();
Workloads daya_bay();
Workloads tracks();

inline HostArray uniform(const Shape& shape, double low, double high) {
  static std::mt19937_64 engine(1);
  HostArray array = HostArray::zeros(shape);
  const double unit = (high - low) * 0x1p-53;
  for (Index i = 0; i < array.size(); ++i)
    array[i] = low + unit * static_cast<double>(engine() >> 11);
  return array;
}

inline void verify(double actual, double expected, double tolerance = 1e-10) {
  if (std::abs(actual - expected) <= tolerance * std::abs(expected)) return;
  throw ComputeError(detail::text("the result is ", actual, ", not ", expected));
}

}  // namespace knode::perf
