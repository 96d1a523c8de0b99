#pragma once

// Las Vegas selection, after Monroe, Wendelberger and Michalak (HPG 2011). Chance decides how long
// it takes, but never what it finds. Every round is launched, and those after a hit do nothing, so
// the host never waits.

#include <knode/core/detail/random.hpp>
#include <knode/search/detail/best_of_row.hpp>
#include <knode/search/detail/block_select.hpp>
#include <knode/search/detail/filter.hpp>
#include <knode/search/detail/index_target.hpp>

namespace knode::detail::search {

/// Draws one word from each of the sample's equal parts of a row. Such a stratified sample varies
/// less than independent draws do, so the binomial distribution errs on the safe side. The row's
/// counts are cleared here too, which saves a launch.
template <class Rows>
struct DrawSample {
  Selection<Rows> selection;
  std::uint64_t seed;

  KOKKOS_FUNCTION auto operator()(Index r, Index i) const {
    const Index round_counts = selection.runs.count * selection.plan.rounds;
    if (i < round_counts) selection.round_counts[r * round_counts + i] = {};
    const auto row = selection.rows[r];
    const double part = static_cast<double>(row.size) / static_cast<double>(selection.plan.sample);
    const auto start = [&](Index k) { return static_cast<Index>(part * static_cast<double>(k)); };
    const auto length = static_cast<double>(start(i + 1) - start(i));
    return words_of(row)(start(i) + static_cast<Index>(length * uniform(seed, r, i)));
  }
};

/// A list of words as a row.
template <class Key>
struct ListRow {
  const WordOf<Key>* words;
  Index size;

  KOKKOS_FUNCTION Key key(Index i) const { return static_cast<Key>(words[i] >> 32); }
  KOKKOS_FUNCTION std::uint32_t index(Index i) const { return index_of(words[i]); }
};

/// Writes the words of `length` ranks from `first` on, in any order.
template <class Word, class Row>
KOKKOS_FUNCTION void gather_run(const Block& block, BlockSelector<Word>& selector, const Row& row,
                                Index first, Index length, Word* out) {
  const Index size = row.size;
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

/// The shared memory in which one block selects and sorts a run. Declare it KNODE_SHARED.
template <class Word>
struct RunSorter {
  alignas(16) Word words[sort_tile];
  BlockSelector<Word> selector;

  /// Calls emit(j, word) for the words of `length` ranks from `first` on.
  template <class Row, class Emit>
  KOKKOS_FUNCTION void operator()(const Block& block, const Row& row, Index first, Index length,
                                  Emit emit) {
    int size = gather_best(block, row, first + length, words);
    if (size == 0) {
      gather_run(block, selector, row, first, length, words);
      size = static_cast<int>(length), first = 0;
    }
    sort_in_block(block, words, size);
    for (int j = block.lane(); j < length; j += Block::lanes) emit(j, words[first + j]);
  }
};

/// For rows that are too short for a sample, a block takes each task's run from the row itself.
template <class Rows, class Emit>
struct ShortRowsKernel : Selection<Rows> {
  Emit emit;
  IndexTarget passes;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED RunSorter<WordOf<typename Rows::Key>> sorter;
    const Index task = block.rank();
    sorter(block, this->rows[this->row_of(task)], this->first_rank(task), this->runs.length,
           [&](Index j, auto word) { emit(task, j, word); });
    if (block.lane() == 0) passes.set(task, 1);
  }
};

/// Takes each task's run from the words that were kept, or from the row if every round has missed.
///
/// One block does that, unless the task has several `parts` and few enough words were kept for
/// them. Each part then ranks some of the words.
template <class Rows, class Emit>
struct FinishKernel : Selection<Rows> {
  using Word = WordOf<typename Rows::Key>;
  Emit emit;
  IndexTarget passes;
  int parts;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED RunSorter<Word> sorter;
    const Index task = block.rank() / parts, part = block.rank() % parts;
    const auto state = this->state(task, this->plan.rounds);
    const Index first = this->first_rank(task) - (state.hit ? state.counts.below : 0);
    const Index length = this->runs.length;
    const ListRow<typename Rows::Key> kept{this->kept[task], state.counts.kept};
    const auto emit_own = [&](Index j, Word word) { emit(task, j, word); };
    if (part == 0 && block.lane() == 0) passes.set(task, state.passes + (state.hit ? 0 : 1));
    if (on_gpu && state.hit && kept.size <= parts * ranked_by_a_block) {
      rank_part(block, words_of(kept), static_cast<int>(kept.size), static_cast<int>(part),
                sorter.words, [&](int rank, Word word) {
                  if (rank >= first && rank < first + length) emit_own(rank - first, word);
                });
    } else if (part == 0) {
      state.hit ? sorter(block, kept, first, length, emit_own)
                : sorter(block, this->rows[this->row_of(task)], first, length, emit_own);
    }
  }
};

/// If a run is too long for a block, the kept words are sorted by many blocks. This kernel comes
/// first. If every round has missed, it takes the run from the row itself.
template <class Rows>
struct GatherRunKernel : Selection<Rows> {
  Index *sizes, *starts;  ///< of each list, and of the run in it
  IndexTarget passes;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    KNODE_SHARED BlockSelector<WordOf<typename Rows::Key>> selector;
    const Index task = block.rank(), first = this->first_rank(task), length = this->runs.length;
    const auto state = this->state(task, this->plan.rounds);
    const auto row = this->rows[this->row_of(task)];
    if (!state.hit) gather_run(block, selector, row, first, length, this->kept[task]);
    if (block.lane() > 0) return;
    sizes[task] = state.hit ? state.counts.kept : length;
    starts[task] = state.hit ? first - state.counts.below : 0;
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

struct SelectSettings {
  double confidence = 0.999;
  std::uint64_t seed = 0;
  IndexTarget passes;  ///< for each task
};

/// Calls emit(task, j, word) on the device for word j of each run of each row. `Rows` is like
/// NumberRows, but a row may be one element shorter than the longest.
template <class Rows, class Emit>
void select(const Context& context, const Rows& rows, const Runs& runs,
            const SelectSettings& settings, const Emit& emit) {
  using Word = WordOf<typename Rows::Key>;
  const Index tasks = rows.count * runs.count, size = rows.longest;
  if (tasks == 0 || runs.length == 0) return;
  if (size <= CountRanksKernel<Rows, Emit>::longest) {
    for_each_tile("knode::select::count_ranks", context, {1, rows.count * size, size, 256},
                  CountRanksKernel<Rows, Emit>{rows, runs, emit, settings.passes});
    return;
  }
  PivotPlan plan = plan_pivots(size, runs, settings.confidence);
  const Index work = tasks * size;
  if (plan.sample == 0 && runs.length <= sort_tile) {
    // Wide words need the registers that a fifth block would take.
    constexpr int resident = sizeof(Word) == 8 ? 5 : 4;
    return for_each_block<resident>(
        "knode::select::short_rows", context, tasks, work,
        ShortRowsKernel<Rows, Emit>{{rows, runs, plan}, emit, settings.passes});
  }
  // On a small input, the launch of a second round costs more than the misses that it mends.
  if (on_gpu && (1 - settings.confidence) * static_cast<double>(work) < 2048)
    plan.rounds = std::min(plan.rounds, 1);
  constexpr Index most_for_a_block = 1 << 16, tasks_to_fill_a_gpu = 128;
  const bool in_blocks = runs.length <= sort_tile && (plan.capacity <= most_for_a_block ||
                                                      tasks >= tasks_to_fill_a_gpu || !on_gpu);
  ScratchLists<Word> samples(context, rows.count, plan.sample);
  ScratchLists<Word> kept(context, tasks, std::max(plan.capacity, in_blocks ? 0 : runs.length),
                          !in_blocks);
  const Scratch round_counts(context, 2 * tasks * plan.rounds);
  Selection<Rows> selection{rows, runs, plan, {}, kept.lists(), round_counts.data<Counts>()};
  samples.fill_sorted("knode::select::sample", context, DrawSample<Rows>{selection, settings.seed});
  selection.samples = samples.lists();
  for (int round = 0; round < plan.rounds; ++round) filter(context, selection, round);

  if (in_blocks) {
    // Enumeration is the faster way for up to 2^26 comparisons in all.
    const auto enumerated = static_cast<Index>(std::sqrt(0x1p26 / static_cast<double>(tasks)));
    const bool enumerates = on_gpu && 4 * enumerated >= plan.capacity;
    const Index parts = enumerates ? ceil_div(enumerated, ranked_by_a_block) : 1;
    for_each_block(
        "knode::select::finish", context, tasks * parts, work,
        FinishKernel<Rows, Emit>{selection, emit, settings.passes, static_cast<int>(parts)});
    return;
  }
  const Scratch sizes(context, tasks), starts(context, tasks);
  for_each_block(
      "knode::select::gather_run", context, tasks, work,
      GatherRunKernel<Rows>{selection, sizes.data<Index>(), starts.data<Index>(), settings.passes});
  kept.sort("knode::select::sort", context, sizes.data<Index>());
  for_each_tile("knode::select::emit", context, {tasks, runs.length, transcendental},
                EmitKernel<Word, Emit>{kept.lists(), starts.data<Index>(), emit});
}

}  // namespace knode::detail::search
