#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

#include <functional>
#include <vector>

namespace knode::detail::parallel {

/// Describes work that consists of independent chunks, of which only two are in memory at a time.
struct Pipeline {
  struct Shapes {
    std::vector<Shape> inputs, results;
  };
  using Arrays = std::vector<ArrayRef>;

  Index chunks = 0;
  std::function<Shapes(Index chunk)> shapes;
  /// Fills a chunk's inputs, which are on the host.
  std::function<void(Index chunk, const Arrays& inputs)> read;
  /// Queues a chunk's kernels on the context's instance.
  std::function<void(const Context&, const Arrays& inputs, const Arrays& results)> compute;
  /// Receives the results of every chunk in order, on the host of the first rank.
  std::function<void(Index chunk, const Arrays& results)> write;
  /// If true, kernels read the inputs in place, in pinned host memory.
  bool zero_copy = false;
};

/// Runs a pipeline, whose chunks the ranks take in turn. On a GPU, each of the two chunks in memory
/// has a stream of its own. One chunk's copies, and the host's reading and writing, then overlap
/// the other chunk's kernels.
void run_pipeline(const Pipeline& pipeline);

}  // namespace knode::detail::parallel
