#include "support/on_device.hpp"
#include "support/support.hpp"

#include <knode/bits/detail/count.hpp>
#include <knode/bits/detail/sparse_product.hpp>
#include <knode/core/activity.hpp>

namespace knode::test {
namespace {

using Words = std::vector<std::uint64_t>;

HostArray by_naive_loop(const Words& a, const Words& b, Index rows, Index columns, Index words) {
  return tabulate({rows, columns}, [&](Index k) {
    Index count = 0;
    for (Index w = 0; w < words; ++w)
      count += std::popcount(a[k / columns * words + w] & b[k % columns * words + w]);
    return count;
  });
}

HostArray draw_dense(Random& random, Index terms, Index documents) {
  return tabulate({terms, documents},
                  [&](Index i) { return random.uniform(0, 9) < i / documents % 5 ? -2.5 : 0; });
}

HostBitMatrix sparse_of(const HostArray& dense) {
  const Index documents = dense.shape()[1];
  std::vector<Index> offsets{0}, indices;
  for (Index i = 0; i < dense.shape()[0]; ++i) {
    for (Index j = documents - 1; j >= 0; --j)
      indices.resize(indices.size() + (dense[i * documents + j] != 0 ? 1 + j % 2 : 0), j);
    offsets.push_back(std::ssize(indices));
  }
  return HostBitMatrix::sparse(documents, offsets, indices);
}

// Term i is in about one document in `rarity` * (i + 1), as the words of a text are.
HostBitMatrix draw_text(Random& random, Index terms, Index documents, Index rarity) {
  return HostBitMatrix::sparse(terms, documents, [&](Index term) {
    std::vector<Index> list(random.integer(0, 2 + documents / (rarity * (term + 1))));
    for (Index& document : list) document = random.integer(0, documents - 1);
    return list;
  });
}

void check_same(std::vector<double> actual, std::vector<double> expected) {
  for (auto* values : {&actual, &expected})
    std::ranges::replace_if(
        *values, [](double x) { return std::isnan(x); }, -77);
  CHECK((actual == expected));
}

}  // namespace

TEST_CASE("every form of the product agrees with a naive loop", "[bits]") {
  Random random(1);
  std::mt19937_64 engine(1);
  const std::vector<std::array<Index, 3>> sizes{
      {1, 1, 1},     {3, 2, 0},    {5, 67, 3},    {49, 97, 17},   {257, 129, 8}, {530, 70, 21},
      {2100, 30, 2}, {7, 9, 2051}, {2, 3, 40000}, {40, 300, 200}, {513, 258, 70}};
  for (const auto& size : sizes) {
    for (const bool symmetric : {false, true}) {
      const Index rows = size[0], columns = size[symmetric ? 0 : 1], words = size[2];
      if (is_sanitized && rows * columns > 1000000) continue;
      INFO(rows << " by " << columns << " rows of " << words << " words");
      // Full rows would overflow a narrow count.
      const auto draw = [&](Index count) {
        Words bits(count * words, ~std::uint64_t{0});
        std::generate(bits.begin() + (count > 1 ? words : 0), bits.end(), std::ref(engine));
        return bits;
      };
      const Words a = draw(rows), other = draw(columns), &b = symmetric ? a : other;
      const HostArray expected = by_naive_loop(a, b, rows, columns, words);
      const auto check = [&](const std::vector<double>& out, bool accumulated) {
        CHECK(std::ranges::equal(out, expected.values(), {},
                                 [&](double x) { return accumulated ? x - 77 : x; }));
      };
      const OnDevice<std::uint64_t> left({rows, words}, a), right({columns, words}, b);
      for (const bool accumulate : {false, true}) {
        for (const detail::bits::HostForm& form : detail::bits::host_forms()) {
          INFO(form.name);
          std::vector<double> out(rows * columns, 77);
          count_on_host(
              default_space(),
              {{a.data(), rows, words}, {b.data(), columns, words}, out.data(), accumulate}, form);
          check(out, accumulate);
        }
        using enum detail::bits::DeviceForm;
        for (const auto form : {portable, mma, wgmma}) {
          INFO("device form " << static_cast<int>(form));
          const OnDevice<double> out({rows, columns});
          detail::bits::count_on_device(default_space(),
                                        {{left.ref().data, rows, words},
                                         {(symmetric ? left : right).ref().data, columns, words},
                                         out.ref().data,
                                         accumulate},
                                        form);
          check(out.values(), accumulate);
        }
      }
    }
  }
}

TEST_CASE("bits are packed from dense and sparse rows", "[bits]") {
  Random random(2);
  for (const Index documents : {0, 1, 31, 33, 64, 65, 1000}) {
    const HostArray dense = draw_dense(random, 9, documents);
    const Shape shape{9, packed_words(documents)};
    Words expected(shape.size()), from_host(shape.size());
    std::vector<double> offsets{0}, indices;
    const HostBitMatrix matrix = sparse_of(dense);
    for (Index i = 0; i < 9; ++i) {
      for (Index j = 0; j < documents; ++j)
        expected[i * shape[1] + j / 64] |= std::uint64_t{dense[i * documents + j] != 0} << j % 64;
      matrix.pack(i, 0, std::span(from_host).subspan(i * shape[1], shape[1]));
      std::ranges::copy(matrix.set_columns(i), std::back_inserter(indices));
      offsets.push_back(indices.size());
    }
    CHECK(from_host == expected);
    const OnDevice<std::uint64_t> from_dense(shape), from_integers(shape), from_sparse(shape);
    pack_bits(default_space(), OnDevice(dense.shape(), dense.values()).ref(), from_dense.ref());
    pack_bits(
        default_space(),
        OnDevice(dense.shape(), std::vector<int>(dense.values().begin(), dense.values().end()))
            .ref(),
        from_integers.ref());
    pack_bits(default_space(), OnDevice({10}, offsets).ref(),
              OnDevice({std::ssize(indices)}, indices).ref(), documents, from_sparse.ref());
    for (const auto* packed : {&from_dense, &from_integers, &from_sparse})
      CHECK(packed->values() == expected);
  }
}

TEST_CASE("a job counts, scores and takes the best", "[bits]") {
  const Folder folder;
  const io::Job job(folder.write("job.yaml", R"(
nodes:
  a: {op: pack_bits, in: [[0, 1, 1, 0], [0, 1, 1, 1], [1, 0, 0, 0]]}
  b: {op: pack_bits, indptr: [0, 0, 2], indices: [3, 0], documents: 4}
  counts: {op: cooccurrence, in: [a]}
  across: {op: cooccurrence, in: [a, b]}
  jaccard: {op: association, in: [a, b]}
  cosine: {op: association, in: a, score: cosine, self: false}
  pmi: {op: association, in: [a, b], score: pmi}
  often: {op: association, in: a, score: count, min_count: 2}
  best: {op: top_k, in: cosine, k: 1})"),
                    builtin_ops());
  const auto values = [&](const char* name) { return evaluate(job.graph()[name]).values(); };
  const double nan = not_a_number, cosine = std::sqrt(4.0 / 6);
  check_same(values("counts"), {2, 2, 0, 2, 3, 0, 0, 0, 1});
  check_same(values("across"), {0, 0, 0, 1, 0, 1});
  check_same(values("jaccard"), {0, 0, 0, 0.25, 0, 0.5});
  check_same(values("cosine"), {nan, cosine, 0, cosine, nan, 0, 0, 0, nan});
  check_same(values("often"), {2, 2, nan, 2, 3, nan, nan, nan, nan});
  check_same(values("best.indices"), {1, 0, 0});
  CHECK(values("pmi")[0] == -infinity);
  CHECK_THAT(values("pmi")[3], WithinRel(std::log(4.0 / 6), 1e-15));
}

TEST_CASE("tiles under any budget and split give what the whole does", "[bits]") {
  Random random(3);
  const HostArray first = draw_dense(random, 45, 700), second = draw_dense(random, 23, 700);
  const HostBitMatrix a = sparse_of(first), other = sparse_of(second);
  const bool symmetric = GENERATE(true, false);
  const HostBitMatrix& b = symmetric ? a : other;
  const ScoreOptions score =
      GENERATE(ScoreOptions{Score::count}, ScoreOptions{Score::pmi, 30, false},
               ScoreOptions{Score::cosine, 0, false});
  Graph graph;
  const Value whole = association(pack_bits(graph.constant(first)),
                                  symmetric ? Value() : pack_bits(graph.constant(second)), score);
  const Selected best = top_k(whole, 7);
  const HostArray best_values = evaluate(best.values), best_indices = evaluate(best.indices);
  const CountMethod method = GENERATE(CountMethod::dense, CountMethod::sparse);
  for (TileOptions options : {TileOptions(),
                              {2048},
                              {20000, Split::parse("2+1")},
                              {0, Split::parse("0+1")},
                              {0, balanced_split(a, b)}}) {
    options.method = method;
    INFO(options.memory << " bytes, split " << options.split);
    std::vector<double> tiled(a.rows() * b.rows());
    Index written = 0;
    cooccurrence_in_tiles(
        a, b,
        [&](Index row, Index column, const ConstArrayRef& tile) {
          for (Index k = 0; k < tile.size(); ++k)
            tiled[(row + k / tile.shape[1]) * b.rows() + column + k % tile.shape[1]] = tile.data[k];
          written += tile.size();
        },
        score, options);
    CHECK(written == std::ssize(tiled));
    check_same(tiled, evaluate(whole).values());
    const Associations strongest = strongest_associations(a, b, 7, score, options);
    check_same(strongest.scores.values(), best_values.values());
    check_same({strongest.indices.begin(), strongest.indices.end()},
               tabulate(best_values.shape(), [&](Index i) {
                 return std::isnan(best_values[i]) ? -1 : best_indices[i];
               }).values());
  }
}

TEST_CASE("the sparse method finds the same best pairs as the dense one", "[bits]") {
  Random random(5);
  for (int trial = 0; trial < 60; ++trial) {
    const Index documents = random.integer(1, 300), rarity = random.integer(1, 9);
    const HostBitMatrix a = draw_text(random, random.integer(1, 200), documents, rarity);
    const HostBitMatrix other = draw_text(random, random.integer(1, 200), documents, rarity);
    const HostBitMatrix& b = trial % 3 == 0 ? other : a;
    const Index k = random.integer(1, trial % 5 == 0 ? b.rows() : std::min<Index>(b.rows(), 8));
    const ScoreOptions score{static_cast<Score>(trial % 4), random.integer(0, 2),
                             random.integer(0, 1) == 1};
    INFO("trial " << trial);
    const Associations dense =
        strongest_associations(a, b, k, score, {.method = CountMethod::dense});
    const Associations sparse =
        strongest_associations(a, b, k, score, {.method = CountMethod::sparse});
    CHECK(sparse.indices == dense.indices);
    check_same(sparse.scores.values(), dense.scores.values());
  }
}

TEST_CASE("the density chooses the method, and either reports its progress", "[bits]") {
  Random random(6);
  const HostBitMatrix words = draw_text(random, 20000, 30000, 20);
  const HostBitMatrix full = sparse_of(draw_dense(random, 200, 2000));
  for (const auto& [matrix, unit] : {std::pair(&words, "terms"), std::pair(&full, "tiles")}) {
    std::vector<Index> left;
    const auto note = [&, unit = unit](std::string_view items, Index done, Index total) {
      CHECK(items == unit);
      left.push_back(total - done);
    };
    strongest_associations(*matrix, *matrix, 3, {}, {.memory = 100000, .progress = note});
    REQUIRE(left.size() > 2);
    CHECK(std::ranges::is_sorted(left, std::greater()));
    CHECK(left.back() == 0);
  }
  // One document with every term has as many pairs as the whole matrix.
  const HostBitMatrix one_long =
      HostBitMatrix::sparse(5000, 64, [](Index) { return std::vector<Index>{0}; });
  CHECK_FALSE(detail::bits::suits_sparse_product(one_long, one_long, false));
}

TEST_CASE("a job finds the strongest associations of a sparse matrix", "[bits]") {
  const Folder folder;
  const auto best = [&](const std::string& settings, const std::string& port) {
    const io::Job job(
        folder.write("job.yaml", "nodes: {best: {op: strongest_associations, documents: 4, k: 2, " +
                                     settings + "}}"),
        builtin_ops());
    return evaluate(job.graph()["best." + port]).values();
  };
  const std::string matrix = "indptr: [0, 2, 5, 7], indices: [1, 2, 1, 2, 3, 0, 3], ";
  for (const std::string method : {"method: dense", "method: sparse"}) {
    check_same(best(matrix + method, "indices"), {1, -1, 0, 2, 1, -1});
    check_same(best(matrix + method, "values"),
               {2.0 / 3, not_a_number, 2.0 / 3, 0.25, 0.25, not_a_number});
  }
  CHECK_THROWS_WITH(best("indptr: [0, 1, 2], indices: [0, 1.5]", "values"),
                    ContainsSubstring("element 1 of indices is 1.5"));
  CHECK_THROWS_WITH(best("indptr: [0, 2, 1, 2], indices: [0, 1]", "values"),
                    ContainsSubstring("element 2 of indptr is 1"));
  CHECK_THROWS_WITH(best("indptr: [0, 1, 2], indices: [0, 4]", "values"),
                    ContainsSubstring("element 1 of indices is 4, but the 4 documents"));
}

TEST_CASE("tiles keep to their budget, and only the best come down", "[bits]") {
  Random random(4);
  const HostBitMatrix a = sparse_of(draw_dense(random, 300, 9000));
  const Activity activity(true);
  strongest_associations(a, a, 2, {}, {.memory = 200000, .method = CountMethod::dense});
  // Beside a GPU, the host has a copy of it.
  CHECK(activity.bytes(Event::Kind::allocation) <= (on_gpu ? 2 : 1) * 200000);
  CHECK(activity.bytes(Event::Kind::download) < 300 * 300);
  for (const Event& event : activity.events()) CHECK(event.label.starts_with("knode::"));
}

TEST_CASE("bits and numbers are not mixed up, and bad matrices are refused", "[bits]") {
  Graph graph;
  const Value dense = graph.constant(HostArray::zeros({2, 3})), bits = pack_bits(dense);
  CHECK_THROWS_WITH(cooccurrence(dense), ContainsSubstring("which pack_bits makes"));
  CHECK_THROWS_WITH(exp(bits), "exp: it takes numbers, not a bit matrix");
  CHECK_THROWS_WITH(cooccurrence(bits, pack_bits(graph.constant(HostArray::zeros({2, 4})))),
                    ContainsSubstring("3 and 4 documents"));
  const auto counts = [&](const Value& packed) { return evaluate(cooccurrence(packed)); };
  CHECK_THROWS_WITH(counts(pack_bits(graph.constant({{1, 2}, {1, not_a_number}}))),
                    ContainsSubstring("element 1 is NaN"));
  CHECK_THROWS_WITH(counts(pack_bits(graph.constant({0, 2}), graph.constant({1, 3}), 3)),
                    ContainsSubstring("index 1 is no document's"));
  CHECK_THROWS_WITH(counts(pack_bits(graph.constant({0, 3, 2}), graph.constant({1, 2}), 3)),
                    ContainsSubstring("offset 1"));
  CHECK_THROWS_WITH(HostBitMatrix::sparse(3, {0, 1}, {3}),
                    ContainsSubstring("row 0 has the index 3"));
  CHECK_THROWS_WITH(HostBitMatrix::packed(1, 3, {8}), ContainsSubstring("beyond its 3 columns"));
  const Folder folder;
  CHECK_THROWS_WITH(
      io::Job(folder.write("job.yaml", "nodes: {a: {op: pack_bits, in: [[1]]}}\noutputs: a"),
              builtin_ops()),
      ContainsSubstring("'a' is a bit matrix"));
}

}  // namespace knode::test
