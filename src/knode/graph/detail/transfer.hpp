#pragma once

// Parameters and scalar results cross the bus in a kernel that reads or writes pinned host memory.
// One launch gathers any number of arrays, and in a CUDA graph it costs less than a memcpy node.

#include <knode/core/context.hpp>

#include <span>

namespace knode::detail::graph {

/// One copy or fill within a transfer.
struct Piece {
  enum class Kind {
    copy,
    fill,
    drain  ///< copies 64-bit words and clears the source
  };

  Kind kind;
  void* to;
  void* from;
  Index size;  ///< in 8-byte words
  double value = 0;
};

/// Carries out the pieces, which must not overlap. Kokkos Tools sees their copies as one transfer.
void transfer(const Context& context, AnnouncedCopy::Direction direction,
              std::span<const Piece> pieces);

}  // namespace knode::detail::graph
