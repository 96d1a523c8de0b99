#pragma once

#include "pdf/support.hpp"

namespace knode::test {

// A peak on a slope in x. In t the peak's events fall off, and the others are flat.
inline Model peak_and_slope(Graph& graph) {
  const Value signal = graph.parameter("signal", {1000, 0}),
              others = graph.parameter("others", {2000, 0});
  const Value mean = graph.parameter("mean", 5), slope = graph.parameter("slope", -0.1);
  return {
      {{"x", {0, 10}}, {"t", {0, 4}}},
      {{signal,
        {{"gauss", "x", {{"mean", mean}, {"sigma", 0.5}}}, {"exponential", "t", {{"slope", -1}}}}},
       {others, {{"exponential", "x", {{"slope", slope}}}}}}};
}

inline double total(const HostArray& array) {
  return std::accumulate(array.values().begin(), array.values().end(), 0.0);
}

}  // namespace knode::test
