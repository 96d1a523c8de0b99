#pragma once

#include <knode/core/detail/gpu_launch.hpp>

#include <string>
#include <vector>

namespace knode::test {

/// Those of the supported GPUs on which the launch would fail. main.cpp asks this for every launch
/// of every test.
std::vector<std::string> gpus_that_refuse(const detail::GpuLaunch& launch);

}  // namespace knode::test
