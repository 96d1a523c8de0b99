#pragma once

#include <knode/config.hpp>
#include <knode/core/detail/memory.hpp>
#include <knode/core/shape.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace knode {

/// An invalid value that a kernel met.
struct Fault {
  int node = -1;  ///< in a graph, the node's number
  Index entry = 0;
  Index element = 0;  ///< the row-major position
  std::string message;
};

/// The messages of the faults that a kernel can report, as a static array of texts. In a message,
/// "{0}" stands for the element and "{1}" for the element counted from 1.
using FaultMessages = std::span<const char* const>;

namespace detail {

namespace graph {
class Engine;
}

/// A fault is packed into one word: the node, the element and the message, from the highest bits
/// down. The word is inverted and stored by an atomic maximum. So 0 means no fault, and the first
/// fault wins in whatever order the threads run.
struct FaultWord {
  static constexpr int message_bits = 8;
  static constexpr int element_bits = 39;
  static constexpr int node_shift = message_bits + element_bits;
  static constexpr int max_nodes = 1 << (64 - node_shift);
};

/// A kernel's handle on a Status. See `record` in block.hpp.
struct FaultSink {
  std::uint64_t* words = nullptr;
  Index stride = 0;
  std::uint64_t tag = 0;
};

}  // namespace detail

/// Records the first fault of each batch entry, in device memory.
class Status {
 public:
  explicit Status(const ExecutionSpace& space, Index batch = 1);
  /// The instance must outlive the Status.
  explicit Status(const ExecutionSpace&& space, Index batch = 1) = delete;

  /// Waits for the device and downloads the faults recorded since the last call.
  std::vector<Fault> take();
  /// Throws a ComputeError for the first fault that `take` finds.
  void check();

 private:
  friend class Context;
  friend class detail::graph::Engine;

  /// Word 0 is for results that the whole batch shares, and word b + 1 is for entry b.
  std::uint64_t* words() const { return words_.data<std::uint64_t>(); }
  detail::FaultSink sink(int node, Index batch, FaultMessages messages);
  std::optional<Fault> decode(const std::uint64_t* words, Index entry) const;
  void clear();

  const ExecutionSpace* space_;
  Index batch_;
  detail::Buffer words_;
  std::vector<const char*> messages_;
};

}  // namespace knode
