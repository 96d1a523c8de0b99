#pragma once

// Las Vegas selection, after Monroe, Wendelberger and Michalak (HPG 2011). Chance decides how long
// it takes, but never what it finds. Every round is launched, and those after a hit do nothing, so
// the host never waits.

#include <knode/core/detail/random.hpp>
#include <knode/search/detail/block_select.hpp>
#include <knode/search/detail/index_target.hpp>
#include <knode/search/detail/sift.hpp>

namespace knode::detail::search {

/// One word from each of the sample's equal parts of a row. That varies less than independent draws
/// do, so the binomial distribution errs on the safe side. It clears the row's tallies too.
template <class Rows>
struct DrawSample {
  Selection<Rows> selection;
  std::uint64_t seed;

  KOKKOS_FUNCTION auto operator()(Index r, Index i) const {
    const Index tallies = selection.runs.count * selection.plan.rounds;
    if (i < tallies) selection.tallies[r * tallies + i] = {};
    const auto row = selection.rows[r];
    const double part = static_cast<double>(row.size) / static_cast<double>(selection.plan.sample);
    const double place = part * (static_cast<double>(i) + uniform(seed, r, i));
    return words_of(row)(Kokkos::min(static_cast<Index>(place), row.size - 1));
  }
};

template <class Word>
struct ReadList {
  Lists<Word> lists;
  KOKKOS_FUNCTION Word operator()(Index list, Index i) const { return lists[list][i]; }
};

/// A list of words as a row.
template <class Key>
struct ListRow {
  const WordOf<Key>* words;
  Index size;

  KOKKOS_FUNCTION Key key(Index i) const { return static_cast<Key>(words[i] >> 32); }
  KOKKOS_FUNCTION std::uint32_t index(Index i) const { return index_of(words[i]); }
};

#ifndef KNODE_BACKEND_CUDA
/// One thread finds a few best in one pass, with a bar that falls whenever its buffer is full.
template <class Row, class Word>
void gather_best(const Row& row, Index count, Word* out) {
  constexpr Index group = 32;
  Word best[2 * sort_tile + group], bar = ~Word{0};
  Index size = 0;
  const auto lower_bar = [&] {
    std::nth_element(best, best + count - 1, best + size);
    bar = best[(size = count) - 1];
  };
  for (Index first = 0; first < row.size; first += group) {
    if (first + group <= row.size && least_key(row, first, first + group) > bar >> 32) continue;
    for (Index i = first; i < std::min(first + group, row.size); ++i) {
      best[size] = words_of(row)(i);
      size += best[size] < bar ? 1 : 0;
    }
    if (size >= 2 * count) lower_bar();
  }
  lower_bar();
  std::copy_n(best, count, out);
}
#endif

/// Writes the words of `length` ranks from `first` on, in any order.
template <class Word, class Row>
KOKKOS_FUNCTION void gather_run(const Block& block, BlockSelector<Word>& selector, const Row& row,
                                Index first, Index length, Word* out) {
  const Index size = row.size;
#ifndef KNODE_BACKEND_CUDA
  if (first == 0 && length <= sort_tile && 64 * length <= size)
    return gather_best(row, length, out);
#endif
  const auto word = words_of(row);
  const Index last = first + length - 1;
  const Word least = first > 0 || length == 1 ? selector.find(block, word, size, first) : 0;
  if (length == 1) {
    if (block.lane() == 0) *out = least;
    return;
  }
  const Word greatest = last < size - 1 ? selector.find(block, word, size, last) : ~Word{0};
  selector.gather(block, word, size, least, greatest, out);
}

/// A block for each task takes its run from the words that were kept. If the rows are short, or
/// every round has missed, it takes it from the row itself.
template <class Rows, class Emit>
struct FinishKernel : Selection<Rows> {
  using Word = WordOf<typename Rows::Key>;
  Emit emit;
  IndexTarget passes;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED BlockSelector<Word> selector;
    KNODE_SHARED Word run[sort_tile];
    const Index task = block.rank(), first = this->first_rank(task), length = this->runs.length;
    const auto state = this->state(task, this->plan.rounds);
    if (state.hit) {
      const ListRow<typename Rows::Key> kept{this->kept[task], state.tally.kept};
      gather_run(block, selector, kept, first - state.tally.below, length, run);
    } else {
      gather_run(block, selector, this->rows[this->row_of(task)], first, length, run);
    }
    sort_in_block(block, run, static_cast<int>(length));
    for (Index j = block.lane(); j < length; j += Block::lanes) emit(task, j, run[j]);
    if (block.lane() == 0) passes.set(task, state.passes + (state.hit ? 0 : 1));
  }
};

/// Where that is too much for a block, what was kept is sorted. This sees to it that something was.
template <class Rows>
struct RescueKernel : Selection<Rows> {
  Index *sizes, *starts;  ///< of each list, and of the run in it
  IndexTarget passes;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED BlockSelector<WordOf<typename Rows::Key>> selector;
    const Index task = block.rank(), first = this->first_rank(task), length = this->runs.length;
    const auto state = this->state(task, this->plan.rounds);
    const auto row = this->rows[this->row_of(task)];
    if (!state.hit) gather_run(block, selector, row, first, length, this->kept[task]);
    if (block.lane() > 0) return;
    sizes[task] = state.hit ? state.tally.kept : length;
    starts[task] = state.hit ? first - state.tally.below : 0;
    passes.set(task, state.passes + (state.hit ? 0 : 1));
  }
};

template <class Word, class Emit>
struct EmitKernel {
  Lists<Word> sorted;
  const Index* starts;
  Emit emit;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Word* run = sorted[tile.entry] + starts[tile.entry];
    tile.inspect([&](Index j) { emit(tile.entry, j, run[j]); });
  }
};

/// In a row too short to occupy a block, each word counts those below it.
template <class Rows, class Emit>
struct CountRanksKernel {
  static constexpr Index longest = on_gpu ? 128 : 12;
  Rows rows;
  Runs runs;
  Emit emit;
  IndexTarget passes;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index element) {
      const Index r = element / rows.longest, i = element - r * rows.longest;
      const auto row = rows[r];
      if (i >= row.size) return;
      const auto word = words_of(row);
      const auto own = word(i);
      int rank = 0;
      for (int j = 0; j < row.size; ++j) rank += word(j) < own ? 1 : 0;
      for (int run = 0; run < runs.count; ++run) {
        const Index task = r * runs.count + run, j = rank - runs.first[run];
        if (j >= 0 && j < runs.length) emit(task, j, own);
        if (i == 0) passes.set(task, 1);
      }
    });
  }
};

struct Luck {
  double confidence = 0.999;
  std::uint64_t seed = 0;
  IndexTarget passes;  ///< for each task
};

/// Calls emit(task, j, word) on the device for word j of each run of each row. `Rows` is like
/// NumberRows, but they may be one shorter than the longest.
template <class Rows, class Emit>
void select(const Context& context, const Rows& rows, const Runs& runs, const Luck& luck,
            const Emit& emit) {
  using Word = WordOf<typename Rows::Key>;
  const Index tasks = rows.count * runs.count, size = rows.longest;
  if (tasks == 0 || runs.length == 0) return;
  if (size <= CountRanksKernel<Rows, Emit>::longest) {
    for_each_tile("knode::select::count_ranks", context, {1, rows.count * size, size, 256},
                  CountRanksKernel<Rows, Emit>{rows, runs, emit, luck.passes});
    return;
  }
  const PivotPlan plan = plan_pivots(size, runs, luck.confidence);
  constexpr Index most_for_a_block = 1 << 16, tasks_to_fill_a_gpu = 128;
  const bool in_blocks = runs.length <= sort_tile && (plan.capacity <= most_for_a_block ||
                                                      tasks >= tasks_to_fill_a_gpu || !on_gpu);
  ScratchLists<Word> samples(context, rows.count, plan.sample);
  ScratchLists<Word> kept(context, tasks, std::max(plan.capacity, in_blocks ? 0 : runs.length),
                          !in_blocks);
  const Scratch tallies(context, 2 * tasks * plan.rounds);
  Selection<Rows> selection{rows, runs, plan, {}, kept.lists(), tallies.data<Tally>()};
  samples.sort("knode::select::sample", context, DrawSample<Rows>{selection, luck.seed});
  selection.samples = samples.lists();
  for (int round = 0; round < plan.rounds; ++round) sift(context, selection, round);

  const Index work = tasks * size;
  if (in_blocks) {
    for_each_block("knode::select::finish", context, tasks, work,
                   FinishKernel<Rows, Emit>{selection, emit, luck.passes});
    return;
  }
  const Scratch sizes(context, tasks), starts(context, tasks);
  for_each_block(
      "knode::select::rescue", context, tasks, work,
      RescueKernel<Rows>{selection, sizes.data<Index>(), starts.data<Index>(), luck.passes});
  kept.sort("knode::select::sort", context, ReadList<Word>{kept.lists()}, sizes.data<Index>());
  for_each_tile("knode::select::emit", context, {tasks, runs.length, transcendental},
                EmitKernel<Word, Emit>{kept.lists(), starts.data<Index>(), emit});
}

}  // namespace knode::detail::search
