#pragma once

#include <knode/core/array_ref.hpp>
#include <knode/core/context.hpp>

#include <functional>
#include <vector>

namespace knode::detail::parallel {

/// Work in chunks that are independent, of which only two are in memory at a time.
struct Pipeline {
  struct Shapes {
    std::vector<Shape> inputs, results;
  };
  using Arrays = std::vector<ArrayRef>;

  Index chunks = 0;
  std::function<Shapes(Index chunk)> shapes;
  /// Fills arrays on the host.
  std::function<void(Index chunk, const Arrays& inputs)> read;
  /// Puts kernels on the context's instance.
  std::function<void(const Context&, const Arrays& inputs, const Arrays& results)> compute;
  /// Gets every chunk's results on the host of the first rank, in order.
  std::function<void(Index chunk, const Arrays& results)> write;
  /// Kernels read the inputs where they are, in pinned host memory.
  bool zero_copy = false;
};

/// The ranks take the chunks in turn. On a GPU each of the two chunks has a stream of its own, so
/// that one's copies, and the host's reading and writing, overlap the other's kernels.
void run_pipeline(const Pipeline& pipeline);

}  // namespace knode::detail::parallel
