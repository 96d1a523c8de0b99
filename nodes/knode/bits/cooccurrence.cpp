#include <knode/bits/cooccurrence.hpp>
#include <knode/bits/detail/compressed_rows.hpp>
#include <knode/bits/detail/count.hpp>
#include <knode/bits/detail/scores.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::bits;

constexpr const char* messages[] = {
    "element {0} is NaN",
    "offset {0} is no whole number between its neighbours, from 0 to the number of indices",
    "index {0} is no document's"};
enum Message { not_a_number_found, bad_offset, bad_index };

template <class Array>
void check_matrix(std::string_view function, const Array& array) {
  require(array.shape.rank() == 2, function, ": it takes a matrix, not the shape ", array.shape);
}

template <class Array>
ConstArrayRef outline(const Array& array) {
  return {nullptr, array.shape, array.batch};
}

// A warp makes a word.
template <class T>
struct PackKernel {
  Batched<const T> in;
  Batched<std::uint64_t> out;
  Index documents;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index words = packed_words(documents);
    const int lane = tile.block.lane() % Block::warp;
    for (Index w = tile.begin + tile.block.lane() / Block::warp; w < tile.end;
         w += Block::lanes / Block::warp) {
      const Index column = w % words * 64, first = w / words * documents + column;
      const int size = static_cast<int>(Kokkos::min<Index>(64, documents - column));
      const T* values = in[tile.entry] + first;
      std::uint64_t word = 0, nans = 0;
      for (int bit = lane; bit < size; bit += Block::warp) {
        word |= std::uint64_t{values[bit] != 0} << bit;
        if constexpr (std::is_floating_point_v<T>)
          nans |= std::uint64_t{Kokkos::isnan(values[bit])} << bit;
      }
      if (nans != 0)
        record(faults, tile.entry, first + Kokkos::Experimental::countr_zero_builtin(nans));
#ifdef __CUDA_ARCH__
      word = __ballot_sync(~0U, word >> lane & 1) |
             std::uint64_t{__ballot_sync(~0U, word >> (32 + lane) & 1)} << 32;
#endif
      if (lane == 0) out[tile.entry][w] = word;
    }
  }
};

// A block makes a row.
struct PackSparseKernel {
  Source offsets, indices;
  Batched<std::uint64_t> out;
  Index terms, documents, size;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank() / terms, term = block.rank() % terms;
    const double* starts = offsets[entry];
    std::uint64_t* row = out[entry] + term * packed_words(documents);
    block.for_each(0, packed_words(documents), [&](Index w) { row[w] = 0; });
    block.barrier();
    const double first = starts[term], end = starts[term + 1];
    if (!is_whole_between(first, 0, term == 0 ? 0 : size))
      return record(faults, entry, term, bad_offset);
    if (!is_whole_between(end, term + 1 == terms ? static_cast<double>(size) : first, size))
      return record(faults, entry, term + 1, bad_offset);
    const Tile own{block, entry, static_cast<Index>(first), static_cast<Index>(end)};
    own.inspect([&](Index i) {
      if (!is_whole_between(indices[entry][i], 0, documents - 1))
        return record(faults, entry, i, bad_index);
      const auto document = static_cast<Index>(indices[entry][i]);
      Kokkos::atomic_or(row + document / 64, std::uint64_t{1} << document % 64);
    });
  }
};

struct SquareKernel {
  static constexpr int side = 4;
  BitProduct product;
  Index across;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index square) {
      const Index i = square / across * side, j = square % across * side;
      if (product.skips(i, j + side)) return;
      Index counts[side][side] = {};
      count_square(product.a, i, product.b, j, product.words(), counts);
      for (int k = 0; k < side * side; ++k) {
        const int r = k / side, c = k % side;
        const auto count = static_cast<double>(counts[r][c]);
        product.elements(i + r, j + c, [&](double& element) {
          element = product.accumulate ? element + count : count;
        });
      }
    });
  }
};

// A vector's logarithm rounds differently, which would make a score depend on its place in a tile.
KNODE_OUTLINE double single_log(double x) { return Kokkos::log(x); }

KOKKOS_FUNCTION void take_logarithms_of(const Tile& tile, double* ratios) {
  tile.inspect([&](Index j) {
    if (ratios[j] > 0) ratios[j] = single_log(ratios[j]);
  });
}

struct ScoreKernel {
  Source counts, a_totals, b_totals;
  Target out;
  Index rows, columns;
  double documents, min_count;
  Score score;
  Index diagonal;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry / rows, i = tile.entry % rows;
    const double a = a_totals[entry][i], *totals = b_totals[entry];
    const double* row = counts[entry] + i * columns;
    double* scores = out[entry] + i * columns;
    // Each score gets a loop of its own, which can then be vectorised.
    const auto fill = [&](auto kind) {
      tile.for_each([&](Index j) {
        const double c = row[j], value = score_of(kind(), c, a, totals[j], documents);
        const bool is_left_out = c < min_count || j == i + diagonal;
        scores[j] = is_left_out ? not_a_number : c > 0 ? value : score_of_none(kind());
      });
    };
    if (score == Score::count) fill([] { return Score::count; });
    if (score == Score::jaccard) fill([] { return Score::jaccard; });
    if (score == Score::cosine) fill([] { return Score::cosine; });
    if (score != Score::pmi) return;
    fill([] { return Score::pmi; });
    take_logarithms_of(tile, scores);
  }
};

}  // namespace

void pack_bits(const Context& context, const ConstNumberArrayRef& in, const BitMatrixRef& out) {
  check_matrix("knode::pack_bits", in);
  const Index documents = in.shape[1];
  check_result("knode::pack_bits", outline(out), {in.shape[0], packed_words(documents)},
               {outline(in)});
  const FaultSink faults = context.faults(out.batch, messages);
  with_number_type(in.type, [&]<class T>(T) {
    const BasicArrayRef<const T> typed(static_cast<const T*>(in.data), in.shape, in.batch);
    for_each_tile("knode::pack_bits", context, {out.batch, out.size(), 64, 64},
                  PackKernel<T>{typed, out, documents, faults});
  });
}

void pack_bits(const Context& context, const ConstArrayRef& offsets, const ConstArrayRef& indices,
               Index documents, const BitMatrixRef& out) {
  require(offsets.size() > 0 && documents >= 0, "knode::pack_bits: there cannot be ",
          offsets.size(), " offsets and ", documents, " documents");
  const Index terms = offsets.size() - 1;
  check_result("knode::pack_bits", outline(out), {terms, packed_words(documents)},
               {offsets, indices});
  for_each_block("knode::pack_bits::sparse", context, out.batch * terms,
                 out.batch * (out.size() + indices.size()),
                 PackSparseKernel{offsets, indices, out, terms, documents, indices.size(),
                                  context.faults(out.batch, messages)});
}

void count_bits(const Context& context, const ConstBitMatrixRef& in, const ArrayRef& out) {
  check_matrix("knode::count_bits", in);
  check_result("knode::count_bits", out, {in.shape[0]}, {outline(in)});
  const Batched<const std::uint64_t> bits = in;
  const Index terms = in.shape[0], words = in.shape[1];
  double* totals = out.data;
  for_each_block(
      "knode::count_bits", context, out.batch * terms, out.batch * in.size(),
      KOKKOS_LAMBDA(const Block& block) {
        const std::uint64_t* row = bits[block.rank() / terms] + block.rank() % terms * words;
        const double total = Tile{block, 0, 0, words}.sum(
            [&](Index w) { return row[w]; },
            [](Index, std::uint64_t word) { return Kokkos::Experimental::popcount_builtin(word); });
        if (block.lane() == 0) totals[block.rank()] = total;
      });
}

void detail::bits::count_on_device(const Context& context, const BitProduct& product,
                                   DeviceForm limit) {
  if (context.dry_run() || product.a.count == 0 || product.b.count == 0) return;
  if (limit != DeviceForm::portable) {
#ifdef KNODE_BACKEND_CUDA
    if (count_on_tensor_cores(context, product, limit)) return;
#else
    return count_on_host(context.space(), product);
#endif
  }
  const Index across = ceil_div(product.b.count, SquareKernel::side);
  for_each_tile(
      "knode::cooccurrence", context,
      {1, ceil_div(product.a.count, SquareKernel::side) * across, 16 * product.words(), 256},
      SquareKernel{product, across});
}

void cooccurrence(const Context& context, const ConstBitMatrixRef& a, const ConstBitMatrixRef& b,
                  const ArrayRef& out) {
  constexpr const char* function = "knode::cooccurrence";
  check_matrix(function, a);
  check_matrix(function, b);
  const Index words = a.shape[1];
  require(b.shape[1] == words, function, ": the rows have ", words, " and ", b.shape[1], " words");
  check_result(function, out, {a.shape[0], b.shape[0]}, {outline(a), outline(b)});
  for (Index entry = 0; entry < out.batch; ++entry) {
    count_on_device(context, {{a.entry(entry).data, a.shape[0], words},
                              {b.entry(entry).data, b.shape[0], words},
                              out.entry(entry).data});
  }
}

void detail::bits::take_logarithms(const Context& context, const ArrayRef& ratios) {
  double* data = ratios.data;
  for_each_tile(
      "knode::association::logarithms", context, {1, ratios.size(), transcendental},
      KOKKOS_LAMBDA(const Tile& tile) { take_logarithms_of(tile, data); });
}

void detail::bits::score_tile(const Context& context, const ConstArrayRef& counts,
                              const ConstArrayRef& a_totals, const ConstArrayRef& b_totals,
                              Index documents, const ScoreOptions& options,
                              std::optional<Index> diagonal, const ArrayRef& out) {
  const Index rows = a_totals.size(), columns = b_totals.size();
  require(counts.shape == Shape{rows, columns}, "knode::association: for ", rows, " and ", columns,
          " totals, the counts cannot have the shape ", counts.shape);
  check_result("knode::association", out, counts.shape, {counts, a_totals, b_totals});
  for_each_tile("knode::association", context, {out.batch * rows, columns, transcendental},
                ScoreKernel{counts, a_totals, b_totals, out, rows, columns,
                            static_cast<double>(documents), static_cast<double>(options.min_count),
                            options.score, options.self ? columns : diagonal.value_or(columns)});
}

void association(const Context& context, const ConstArrayRef& counts, const ConstArrayRef& a_totals,
                 const ConstArrayRef& b_totals, Index documents, const ScoreOptions& options,
                 const ArrayRef& out) {
  score_tile(context, counts, a_totals, b_totals, documents, options,
             a_totals.data == b_totals.data ? std::optional<Index>(0) : std::nullopt, out);
}

}  // namespace knode
