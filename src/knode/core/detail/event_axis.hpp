#pragma once

#include <knode/core/shape.hpp>

namespace knode::detail {

/// Says that the first axis of a node's arrays runs over this rank's events, and has at least two
/// rows. A sum along that axis is taken over the events of all ranks, and has the same bits on any
/// number of ranks.
struct EventAxis {
  Index total;  ///< the number of events on all ranks together
  Index first;  ///< the number of the event in the first row
  Index chunk;  ///< each rank's events begin at a multiple of this number
  bool spans_ranks;
};

}  // namespace knode::detail
