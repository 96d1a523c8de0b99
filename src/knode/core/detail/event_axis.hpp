#pragma once

#include <knode/core/shape.hpp>

namespace knode::detail {

/// Says that the first axis of a node's arrays runs over this rank's events, and has at least two
/// rows. Sums along it are taken over the events of all ranks, with the same bits on any number of
/// ranks.
struct EventAxis {
  Index total;  ///< on all ranks
  Index first;  ///< the number of the event in the first row
  Index chunk;  ///< Each rank's events begin at a multiple of it.
  bool spans_ranks;
};

}  // namespace knode::detail
