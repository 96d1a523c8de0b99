#include <knode/bits/detail/tile_counter.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/core/runtime.hpp>
#include <knode/linalg/transpose.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/search/detail/selection.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::bits;

constexpr auto down = AnnouncedCopy::Direction::down;

void check_arguments(const HostBitMatrix& a, const HostBitMatrix& b, const TileOptions& options) {
  constexpr Index least_memory = 1024;
  require(a.columns() == b.columns(), "cooccurrence: the matrices have ", a.columns(), " and ",
          b.columns(), " documents");
  require(options.memory == 0 || options.memory >= least_memory,
          "cooccurrence: the memory must be at least ", least_memory, " bytes, not ",
          options.memory);
  require(options.method != CountMethod::sparse || std::max(b.rows(), b.columns()) <= most_sparse,
          "cooccurrence: the sparse method takes at most ", most_sparse, " terms and documents");
}

bool is_sparse(const HostBitMatrix& a, const HostBitMatrix& b, CountMethod method,
               bool fills_zeros) {
  return method == CountMethod::automatic ? suits_sparse_product(a, b, fills_zeros)
                                          : method == CountMethod::sparse;
}

// Writes the transpose of a tile. It takes a strip at a time, so that it needs little memory.
void write_mirrored(const WriteTile& write, Index row, Index column, const ConstArrayRef& tile) {
  constexpr Index strip = 128;
  const Index height = tile.shape[0], width = tile.shape[1];
  std::vector<double> turned(std::min(strip, width) * height);
  for (Index first = 0; first < width; first += strip) {
    const Index count = std::min(strip, width - first);
    for (Index i = 0; i < height; ++i) {
      for (Index j = 0; j < count; ++j) turned[j * height + i] = tile.data[i * width + first + j];
    }
    write(column + first, row, {turned.data(), {count, height}});
  }
}

// Keeps the k best partners of each term so far.
class Best {
 public:
  Best(Index terms, Index k)
      : k_(k), pairs_(Shape{terms, k}.size(), {not_a_number, -1}), merged_(2 * k) {}

  // Adds the best of each row of the scores, which are those of the terms from `row` and `column`
  // on.
  void add(const Context& context, const ConstArrayRef& scores, const Mirrored& lists, Index row,
           Index column) {
    const Shape shape = scores.shape.with(1, std::min(k_, scores.shape[1]));
    double* found = lists.for_kernels().data();
    top_k(context, scores, shape[1],
          {ArrayRef(found, shape), ArrayRef(found + shape.size(), shape)});
    lists.copy(context.space(), down, 2 * shape.size());
    fence(context.space());
    const double *values = lists.host().data(), *indices = values + shape.size();
    std::vector<ScoredTerm> own(shape[1]);
    for (Index i = 0; i < shape[0]; ++i) {
      for (ScoredTerm& pair : own) pair = {*values++, column + static_cast<Index>(*indices++)};
      merge(row + i, own);
    }
  }

  std::span<ScoredTerm> all() { return pairs_; }

  void join_ranks() {
    // Every rank receives the lists of all ranks, so only a few terms are sent at a time.
    const Index terms = std::ssize(pairs_) / k_, step = ceil_div(1 << 16, k_);
    for (Index first = 0; first < terms; first += step) {
      const Index count = std::min(step, terms - first);
      const auto own = pairs_.begin() + first * k_;
      const std::vector<ScoredTerm> all =
          parallel::gather_from_ranks(std::vector(own, own + count * k_));
      for (Index list = 0; list < Ranks::count() * count; ++list) {
        if (list / count != Ranks::own())
          merge(first + list % count, std::span(all).subspan(list * k_, k_));
      }
    }
  }

  void copy_to(Associations& result) const {
    for (Index i = 0; i < std::ssize(pairs_); ++i) {
      result.scores[i] = pairs_[i].score;
      result.indices[i] = std::isnan(pairs_[i].score) ? -1 : pairs_[i].index;
    }
  }

 private:
  void merge(Index term, std::span<const ScoredTerm> more) {
    const auto own = std::span(pairs_).subspan(term * k_, k_);
    std::merge(own.begin(), own.end(), more.begin(), more.end(), merged_.begin());
    std::copy_n(merged_.begin(), k_, own.begin());
  }

  Index k_;
  std::vector<ScoredTerm> pairs_, merged_;
};

void find_strongest_densely(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                            const ScoreOptions& score, const TileOptions& options, Best& best) {
  const TilePlan plan(a, b, k, options);
  const Index side = std::max(plan.height, plan.width);
  const Mirrored lists(2 * side * std::min(k, side));
  const Buffer turned("knode::cooccurrence::transpose",
                      &a == &b && plan.height < a.rows() ? plan.height * plan.width : 0);
  ScratchPool pool;
  TileCounter counter(a, b, plan);
  const Context context(counter.space(), pool);
  counter.for_each_tile(options, [&](const TilePart& part) {
    if (part.share.size() == 0) return;
    counter.score(part, score);
    const ConstArrayRef scores(counter.result().for_kernels().data(), part.shape());
    best.add(context, scores, lists, part.first_row(), part.column);
    if (!part.mirrored) return;
    const ArrayRef mirror(turned.data(), {part.width, part.share.size()});
    transpose(context, scores, mirror);
    best.add(context, mirror, lists, part.column, part.first_row());
  });
}

}  // namespace

void cooccurrence_in_tiles(const HostBitMatrix& a, const HostBitMatrix& b, const WriteTile& write,
                           const ScoreOptions& score, const TileOptions& options) {
  check_arguments(a, b, options);
  TileCounter counter(a, b, {a, b, 0, options}, is_sparse(a, b, options.method, true));
  const bool spans_ranks = options.split.spans_ranks();
  counter.for_each_tile(options, [&](const TilePart& part) {
    counter.score(part, score);
    counter.result().copy(counter.space(), down, part.shape().size());
    fence(counter.space());
    std::vector<Index> heights{part.share.size()};
    if (spans_ranks) heights = parallel::gather_from_ranks(heights);
    double* strip = counter.result().host().data();
    Index row = part.row;
    for (int rank = 0; rank < std::ssize(heights); row += heights[rank++]) {
      const ConstArrayRef tile(strip, {heights[rank], part.width});
      parallel::send_to_first_rank(rank, std::span(strip, tile.size()));
      if (tile.size() == 0 || (spans_ranks && Ranks::own() > 0)) continue;
      write(row, part.column, tile);
      if (part.mirrored) write_mirrored(write, row, part.column, tile);
    }
  });
}

Associations strongest_associations(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                                    const ScoreOptions& score, const TileOptions& options) {
  search::check_k("strongest_associations", b.rows(), k, 1);
  check_arguments(a, b, options);
  Best best(a.rows(), k);
  if (is_sparse(a, b, options.method, false)) {
    find_strongest_sparsely(a, b, k, score, options.split.rows(a.rows(), 1), options.progress,
                            best.all());
  } else {
    find_strongest_densely(a, b, k, score, options, best);
  }
  if (options.split.spans_ranks()) best.join_ranks();
  Associations result{std::vector<Index>(a.rows() * k), HostArray::zeros({a.rows(), k})};
  best.copy_to(result);
  return result;
}

Split balanced_split(const HostBitMatrix& a, const HostBitMatrix& b, Index memory) {
  if (a.rows() == 0 || b.rows() == 0) return Split::equal();
  const TileOptions options{memory, Split::equal()};
  check_arguments(a, b, options);
  TilePlan plan(a, b, 0, options);
  plan.words = std::min<Index>(plan.words, 1024);
  TileCounter counter(a, b, plan);
  return parallel::balance_ranks([&](const Split& split) {
    return counter.time(
        {0, b.rows() - plan.width, plan.height, plan.width, split.rows(plan.height, 1)});
  });
}

}  // namespace knode
