#pragma once

// Adds many items into a few places, in an order that does not depend on how threads are scheduled.

#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode::detail::spectra {

/// An item adds `low` to the place `first`, and `high` to the next place.
struct PairShare {
  Index first;
  double low, high;
};

// A block adds a run of one row's items into a copy of that row's places.
template <class Item>
struct ScatterKernel {
  Index rows, items, places, run, runs;
  Item item;
  double* partials;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index line = block.rank() / runs, entry = line / rows, row = line % rows;
    const Index begin = block.rank() % runs * run, end = Kokkos::min(begin + run, items);
    double* sums = partials + block.rank() * places;
    block.for_each(0, places, [&](Index k) { sums[k] = 0; });
#ifdef KNODE_BACKEND_CUDA
    // Of the lanes whose items share a place, the first adds them all.
    auto* shares = reinterpret_cast<PairShare*>(block.shared(3 * Block::lanes));
    for (Index first = begin; first < end; first += Block::lanes) {
      const int lane = block.lane(), count = Kokkos::min<Index>(Block::lanes, end - first);
      if (lane < count) shares[lane] = item(entry, row, first + lane);
      block.barrier();
      PairShare sum{lane < count ? shares[lane].first : -1, 0, 0};
      bool leads = lane < count;
      for (int other = 0; leads && other < count; ++other) {
        if (shares[other].first != sum.first) continue;
        leads = other >= lane;
        sum.low += shares[other].low;
        sum.high += shares[other].high;
      }
      if (leads) sums[sum.first] += sum.low;
      block.barrier();
      if (leads) sums[sum.first + 1] += sum.high;
    }
#else
    for (Index i = begin; i < end; ++i) {
      const PairShare share = item(entry, row, i);
      sums[share.first] += share.low;
      sums[share.first + 1] += share.high;
    }
#endif
  }
};

/// Adds the PairShares item(entry, row, 0) to item(entry, row, items - 1) to each row of `target`.
template <class Item>
void scatter_pairs(const char* label, const Context& context, Index items, Index places,
                   const Item& item, const ArrayRef& target) {
  const Index run = std::max<Index>(512, places / 2), runs = ceil_div(items, run);
  const Index rows = target.size() / places, lines = target.batch * rows;
  const ScratchArray partials(context, {rows, runs, places}, target.batch);
  for_each_block(label, context, lines * runs, lines * items * 4 * transcendental,
                 ScatterKernel<Item>{rows, items, places, run, runs, item, partials.ref.data},
                 3 * Block::lanes);
  contract(label, context,
           broadcast_contraction(partials.ref.shape, partials.ref, {},
                                 {target.data, {rows, 1, places}, target.batch}, true));
}

}  // namespace knode::detail::spectra
