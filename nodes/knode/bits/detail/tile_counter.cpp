#include <knode/bits/detail/count.hpp>
#include <knode/bits/detail/tile_counter.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/parallel/ranks.hpp>

#include <atomic>
#include <chrono>
#include <utility>

namespace knode::detail::bits {
namespace {

constexpr auto up = AnnouncedCopy::Direction::up;

std::vector<double> totals_of(const HostBitMatrix& matrix) {
  std::vector<double> totals(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row)
    totals[row] = static_cast<double>(matrix.count(row));
  return totals;
}

// Returns the size of the fewest equal pieces that are no larger than `most`.
Index even_piece(Index size, Index most) {
  return size == 0 ? 1 : ceil_div(size, ceil_div(size, most));
}

}  // namespace

TilePlan::TilePlan(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                   const TileOptions& options) {
  constexpr Index usual_memory = Index{8} << 30;
  const double free = std::min(device_memory_bytes(), host_memory_bytes()) / Ranks::neighbours();
  std::vector<Index> memories{
      options.memory > 0 ? options.memory : std::min(static_cast<Index>(free / 2), usual_memory)};
  if (options.split.spans_ranks()) memories = parallel::gather_from_ranks(memories);
  const Index budget = std::ranges::min(memories) / static_cast<Index>(sizeof(double));

  // Larger tiles gain nothing. Workers that share one on the diagonal count both of its halves.
  const auto& shares = options.split.shares();
  const bool shared = shares.size() > 1 || shares[0].host > 0;
  Index side = on_gpu ? 8192 : 2048;
  if (shared && &a == &b) side = std::clamp<Index>(a.rows() / 8, side / 4, side);
  // When the best are wanted, a tile also has a transpose, two lists, and the room to sort long
  // ones.
  const auto beside_panels = [&] {
    const Index lists = k > 0 ? 8 * std::max(height, width) * std::min(k, side) : 0;
    return (k > 0 ? 2 : 1) * height * width + lists + height + width;
  };
  const Index least_words = std::clamp<Index>(round_up(a.words(), 2), 2, 256);
  for (;; side -= ceil_div(side, 8)) {
    height = even_piece(a.rows(), side);
    width = even_piece(b.rows(), side);
    words = (budget - beside_panels()) / (height + width) / 2 * 2;
    if (side == 1 || words >= std::min(least_words, 2 * side)) break;
  }
  // A GPU's wide copies need an even number of words.
  words = round_up(even_piece(a.words(), words), 2);
}

TileCounter::TileCounter(const HostBitMatrix& a, const HostBitMatrix& b, const TilePlan& plan,
                         bool sparse)
    : space_(default_space()),
      plan_(plan),
      a_{a, Mirrored(sparse ? 0 : plan.height * plan.words)},
      b_{b, Mirrored(sparse ? 0 : plan.width * plan.words)},
      result_(plan.height * plan.width),
      totals_(plan.height + plan.width),
      a_totals_(totals_of(a)),
      b_totals_(&a == &b ? a_totals_ : totals_of(b)) {
  if (sparse) b_index_.emplace(b);
}

TileCounter::~TileCounter() { fence(space_); }

void TileCounter::for_each_tile(const TileOptions& options,
                                const std::function<void(const TilePart&)>& use) const {
  const bool symmetric = &a_.matrix == &b_.matrix;
  const Index down = ceil_div(a_.matrix.rows(), plan_.height);
  const Index tiles =
      symmetric ? down * (down + 1) / 2 : down * ceil_div(b_.matrix.rows(), plan_.width);
  Index done = 0;
  if (options.progress) options.progress("tiles", done, tiles);
  for (Index row = 0; row < a_.matrix.rows(); row += plan_.height) {
    const Index height = std::min(plan_.height, a_.matrix.rows() - row);
    for (Index column = symmetric ? row : 0; column < b_.matrix.rows(); column += plan_.width) {
      use({row, column, height, std::min(plan_.width, b_.matrix.rows() - column),
           options.split.rows(height, 1), symmetric && column > row});
      if (options.progress) options.progress("tiles", ++done, tiles);
    }
  }
}

void TileCounter::load(Panel& panel, Index first_row, Index rows, Index first_word) {
  const std::array wanted{first_row, rows, first_word};
  if (std::exchange(panel.held, wanted) == wanted) return;
  auto* words = panel.memory.host().data<std::uint64_t>();
  const int threads = rows * plan_.words < 1 << 15 ? 1 : host_threads(space_);
  on_host_threads("knode::cooccurrence::pack", space_, threads, [&](int thread) {
    for (Index i = rows * thread / threads; i < rows * (thread + 1) / threads; ++i)
      panel.matrix.pack(first_row + i, first_word, std::span(words + i * plan_.words, plan_.words));
  });
  panel.memory.copy(space_, up, rows * plan_.words);
}

void TileCounter::count(const TilePart& part, Index first_word, bool on_device, bool on_host) {
  const Index rows = part.share.size(), device_rows = part.share.middle - part.share.first;
  const bool is_diagonal =
      &a_.matrix == &b_.matrix && part.first_row() == part.column && rows == part.width;
  fence(space_);  // the last copies read the host's panels
  load(a_, part.first_row(), rows, first_word);
  if (!is_diagonal) load(b_, part.column, part.width, first_word);
  const auto product = [&](auto side, Index first, Index end) {
    const auto* a = (a_.memory.*side)().template data<std::uint64_t>();
    const auto* b = ((is_diagonal ? a_ : b_).memory.*side)().template data<std::uint64_t>();
    return BitProduct{{a + first * plan_.words, end - first, plan_.words},
                      {b, part.width, plan_.words},
                      (result_.*side)().data() + first * part.width,
                      first_word > 0};
  };
  if (on_device) count_on_device(space_, product(&Mirrored::for_kernels, 0, device_rows));
  if (on_host) count_on_host(space_, product(&Mirrored::host, device_rows, rows));
}

void TileCounter::count_sparsely(const TilePart& part, const InvertedIndex& index) {
  fence(space_);  // The last copy reads the host's result.
  std::atomic<Index> next = 0;
  on_host_threads("knode::cooccurrence::sparse", space_, host_threads(space_), [&](int) {
    for (Index i = next++; i < part.share.size(); i = next++) {
      index.count(a_.matrix.set_columns(part.first_row() + i), part.column,
                  std::span(result_.host().data() + i * part.width, part.width));
    }
  });
  result_.copy(space_, up, part.shape().size());
}

void TileCounter::score(const TilePart& part, const ScoreOptions& options) {
  const auto [first, middle, end] = part.share;
  if (first == end) return;
  if (b_index_) {
    count_sparsely(part, *b_index_);
  } else {
    for (Index w = 0; w < std::max<Index>(a_.matrix.words(), 1); w += plan_.words)
      count(part, w, true, true);
    result_.copy(space_, up, (end - middle) * part.width, (middle - first) * part.width);
  }
  if (options.score == Score::count && options.min_count <= 0 && options.self) return;

  const Index rows = end - first;
  double* next = std::copy_n(&a_totals_[part.first_row()], rows, totals_.host().data());
  std::copy_n(&b_totals_[part.column], part.width, next);
  totals_.copy(space_, up, rows + part.width);
  const double* totals = totals_.for_kernels().data();
  const ArrayRef tile(result_.for_kernels().data(), part.shape());
  const auto diagonal =
      &a_.matrix == &b_.matrix ? std::optional(part.first_row() - part.column) : std::nullopt;
  score_tile(space_, tile, {totals, {rows}}, {totals + rows, {part.width}}, a_.matrix.columns(),
             options, diagonal, tile);
}

parallel::RankTiming TileCounter::time(const TilePart& part) {
  const auto seconds = [&](bool on_device, bool on_host) {
    const auto start = std::chrono::steady_clock::now();
    count(part, 0, on_device, on_host);
    const Index host_rows = on_host ? part.share.end - part.share.middle : 0;
    result_.copy(space_, up, host_rows * part.width, (part.share.size() - host_rows) * part.width);
    fence(space_);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  if (part.share.size() == 0) return {};
  seconds(true, false);  // loads the panels
  const auto [first, middle, end] = part.share;
  return {first < middle ? seconds(true, false) : 0, middle < end ? seconds(false, true) : 0,
          seconds(true, true)};
}

}  // namespace knode::detail::bits
