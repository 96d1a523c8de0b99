#include <knode/arrays/detail/index_order.hpp>
#include <knode/core/detail/launch.hpp>

#include <bit>

namespace knode::detail::arrays {
namespace {

constexpr const char* messages[] = {"element {0} of the indices is not a whole number",
                                    "element {0} of the indices is out of range"};
enum Message { not_whole, out_of_range };

void check(const Context& context, const ConstArrayRef& array, Index places) {
  const Source indices = array;
  const FaultSink faults = context.faults(array.batch, messages);
  const auto limit = static_cast<double>(places);
  for_each_tile(
      "knode::indices::check", context, {array.batch, array.size()},
      KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index i) {
          const double index = indices[tile.entry][i];
          if (index != Kokkos::floor(index)) {
            record(faults, tile.entry, i, not_whole);
          } else if (index < -limit || index >= limit) {
            record(faults, tile.entry, i, out_of_range);
          }
        });
      });
}

constexpr int digit_bits = 8, digits = 1 << digit_bits;

// One pass of a stable radix sort. A lane takes a run of positions, and has a counter for each
// digit.
struct SortPass {
  Source indices, from;  ///< `from` is null in the first pass
  Target to;
  Index* counters;  ///< [entry, run, digit], with one more run for the totals
  Index count, places, run_length, runs;
  int shift;

  KOKKOS_FUNCTION Index* row(Index entry, Index run) const {
    return counters + (entry * (runs + 1) + run) * digits;
  }

  // Calls use(position, digit) in the order of the run.
  template <class Use>
  KOKKOS_FUNCTION void read(Index entry, Index run, Use use) const {
    const Index end = Kokkos::min((run + 1) * run_length, count);
    for (Index k = run * run_length; k < end; ++k) {
      const Index i = from ? static_cast<Index>(from[entry][k]) : k;
      use(i, (place_of(indices[entry][i], places) >> shift) % digits);
    }
  }
};

void run_pass(const Context& context, Index batch, const SortPass& pass) {
  const Tiling runs{batch, pass.runs, pass.run_length, Block::warp};
  for_each_tile(
      "knode::indices::count", context, runs, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index run) {
          Index* counts = pass.row(tile.entry, run);
          for (int digit = 0; digit < digits; ++digit) counts[digit] = 0;
          pass.read(tile.entry, run, [&](Index, Index digit) { ++counts[digit]; });
        });
      });
  for_each_tile(
      "knode::indices::scan", context, {batch, digits, pass.runs}, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index digit) {
          Index total = 0;
          for (Index run = 0; run < pass.runs; ++run) {
            const Index count = pass.row(tile.entry, run)[digit];
            pass.row(tile.entry, run)[digit] = total;
            total += count;
          }
          pass.row(tile.entry, pass.runs)[digit] = total;
        });
      });
  for_each_tile(
      "knode::indices::move", context, runs, KOKKOS_LAMBDA(const Tile& tile) {
        tile.inspect([&](Index run) {
          Index* next = pass.row(tile.entry, run);
          const Index* totals = pass.row(tile.entry, pass.runs);
          for (Index digit = 0, below = 0; digit < digits; below += totals[digit++])
            next[digit] += below;
          pass.read(tile.entry, run, [&](Index i, Index digit) {
            pass.to[tile.entry][next[digit]++] = static_cast<double>(i);
          });
        });
      });
}

void sort_positions(const Context& context, const ConstArrayRef& indices, Index places,
                    const ArrayRef& order) {
  const Index count = indices.size(), batch = order.batch;
  if (count == 0) return;
  const auto bits = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(places - 1)));
  const Index passes = std::max<Index>(ceil_div(bits, digit_bits), 1);
  const Index run_length = std::max<Index>(ceil_div(count, 4096), on_gpu ? 256 : 4096);
  const Index runs = ceil_div(count, run_length);
  const Scratch counters(context, batch * (runs + 1) * digits);
  const ScratchArray spare(context, {passes > 1 ? count : 0}, batch);
  SortPass pass{indices, {}, {}, counters.data<Index>(), count, places, run_length, runs, 0};
  for (Index left = passes; left > 0; --left, pass.shift += digit_bits) {
    const ArrayRef& to = left % 2 == 1 ? order : spare.ref;
    pass.to = to;
    run_pass(context, batch, pass);
    pass.from = to;
  }
}

void find_starts(const Context& context, const Frame& frame, Index places) {
  const Source indices = frame.in[0], order = frame.out[0];
  const Target starts = frame.out[1];
  const Index count = frame.in[0].size();
  for_each_tile(
      "knode::indices::starts", context, {frame.out[1].batch, places + 1, transcendental},
      KOKKOS_LAMBDA(const Tile& tile) {
        const auto search = [&](Index place, Index low, Index high) {
          while (low < high) {
            const Index middle = (low + high) / 2;
            const auto i = static_cast<Index>(order[tile.entry][middle]);
            if (place_of(indices[tile.entry][i], places) < place) {
              low = middle + 1;
            } else {
              high = middle;
            }
          }
          return low;
        };
        const Index low = search(tile.begin, 0, count), high = search(tile.end, low, count);
        tile.inspect([&](Index place) {
          starts[tile.entry][place] = static_cast<double>(search(place, low, high));
        });
      });
}

}  // namespace

IndexOrder check_indices(const std::string& op, const Value& indices, Index places, bool sort) {
  const Index count = indices.shape().size();
  require(places > 0 || count == 0, op, ": the axis has no elements, so no index is in range");
  const auto forward = [=](const Context& context, const Frame& frame) {
    check(context, frame.in[0], places);
    if (!sort) return;
    sort_positions(context, frame.in[0], places, frame.out[0]);
    find_starts(context, frame, places);
  };
  const auto explain = [=](Fault& fault) {
    if (fault.message.ends_with("range"))
      fault.message += text(": it must be from ", -places, " to ", places - 1);
  };
  const Value order =
      indices.graph().add({.op = op,
                           .inputs = {indices},
                           .outputs = {Shape{sort ? count : 0}, Shape{sort ? places + 1 : 0}},
                           .forward = forward,
                           .explain = explain});
  return {order, order.with_port(1)};
}

}  // namespace knode::detail::arrays
