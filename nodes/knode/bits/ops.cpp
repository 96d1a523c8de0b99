#include <knode/bits/detail/compressed_rows.hpp>
#include <knode/bits/tiles.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/search/detail/selection.hpp>

namespace knode {
namespace {

using detail::require;
using detail::bits::is_whole_between;

BitMatrixRef as_bits(const ArrayRef& array) {
  return {reinterpret_cast<std::uint64_t*>(array.data), array.shape, array.batch};
}

ConstBitMatrixRef as_bits(const ConstArrayRef& array) {
  return {reinterpret_cast<const std::uint64_t*>(array.data), array.shape, array.batch};
}

Index documents_of(std::string_view op, const Value& bits) {
  const std::optional<Index> documents = bits.graph().vertex(bits.node()).node.bit_columns;
  require(documents.has_value(), op, ": it takes bit matrices, which pack_bits makes");
  return documents.value_or(0);
}

Value counts_of(const char* op, const Value& a, const Value& b) {
  require(documents_of(op, a) == documents_of(op, b), op, ": the matrices have ",
          documents_of(op, a), " and ", documents_of(op, b), " documents");
  return a.graph().add({.op = "cooccurrence",
                        .inputs = {a, b},
                        .outputs = {Shape{a.shape()[0], b.shape()[0]}},
                        .forward =
                            [](const Context& c, const Frame& f) {
                              cooccurrence(c, as_bits(f.in[0]), as_bits(f.in[1]), f.out[0]);
                            },
                        .takes_bits = true});
}

Value totals_of(const Value& bits) {
  return bits.graph().add(
      {.op = "count_bits",
       .inputs = {bits},
       .outputs = {Shape{bits.shape()[0]}},
       .forward = [](const Context& c,
                     const Frame& f) { count_bits(c, as_bits(f.in[0]), f.out[0]); },
       .takes_bits = true});
}

std::pair<Value, Value> matrices(const Arguments& a) {
  const std::vector<Value> in = a.values("in");
  if (in.empty() || in.size() > 2) a["in"].fail("'in' must be [A] or [A, B]");
  return {in.front(), in.back()};
}

ScoreOptions score_options(const Arguments& a, ScoreOptions options) {
  options.min_count = a.integer_or("min_count", options.min_count);
  if (a.has("score"))
    options.score = static_cast<Score>(a["score"].choice({"count", "jaccard", "cosine", "pmi"}));
  if (a.has("self")) options.self = a["self"].boolean();
  return options;
}

// Returns the number of terms of a matrix in compressed rows, after checking its sizes.
Index count_terms(std::string_view op, const Value& offsets, Index documents) {
  require(documents >= 0, op, ": there cannot be ", documents, " documents");
  require(offsets.shape().size() > 0, op, ": there must be one more offset than terms");
  return offsets.shape().size() - 1;
}

std::vector<double> download(const ExecutionSpace& space, const ConstArrayRef& array) {
  std::vector<double> numbers(array.size());
  detail::copy_to_host(space, numbers.data(), array.data, std::span(numbers).size_bytes());
  return numbers;
}

// Copies compressed rows to the host, and checks them.
HostBitMatrix download_matrix(const ExecutionSpace& space, const ConstArrayRef& offsets,
                              const ConstArrayRef& indices, Index documents) {
  const std::vector<double> starts = download(space, offsets), columns = download(space, indices);
  const Index size = std::ssize(columns);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const double least = i + 1 == starts.size() ? static_cast<double>(size)
                         : i == 0               ? 0
                                                : starts[i - 1];
    require(is_whole_between(starts[i], least, i == 0 ? 0 : size),
            "strongest_associations: element ", i, " of indptr is ", starts[i],
            ", but indptr must rise in whole numbers from 0 to the number of indices, ", size);
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    require(is_whole_between(columns[i], 0, documents - 1), "strongest_associations: element ", i,
            " of indices is ", columns[i], ", but the ", documents,
            " documents have the whole numbers from 0 to ", documents - 1);
  }
  return HostBitMatrix::sparse(documents, {starts.begin(), starts.end()},
                               {columns.begin(), columns.end()});
}

void upload(const ExecutionSpace& space, const std::vector<double>& numbers, const ArrayRef& out) {
  detail::copy_to_device(space, out.data, numbers.data(), std::span(numbers).size_bytes());
}

}  // namespace

Value pack_bits(const Value& in) {
  const Shape shape = in.shape();
  require(shape.rank() == 2, "pack_bits: it takes [terms, documents], not the shape ", shape);
  return in.graph().add(
      {.op = "pack_bits",
       .inputs = {in},
       .outputs = {Shape{shape[0], packed_words(shape[1])}},
       .forward = [](const Context& c,
                     const Frame& f) { pack_bits(c, f.in[0], as_bits(f.out[0])); },
       .bit_columns = shape[1]});
}

Value pack_bits(const Value& offsets, const Value& indices, Index documents) {
  const Index terms = count_terms("pack_bits", offsets, documents);
  return offsets.graph().add({.op = "pack_bits",
                              .inputs = {offsets, indices},
                              .outputs = {Shape{terms, packed_words(documents)}},
                              .forward =
                                  [documents](const Context& c, const Frame& f) {
                                    pack_bits(c, f.in[0], f.in[1], documents, as_bits(f.out[0]));
                                  },
                              .bit_columns = documents});
}

Value cooccurrence(const Value& a, const Value& b) {
  return a.graph().declare_integer(counts_of("cooccurrence", a, b ? b : a));
}

Value association(const Value& a, const Value& b, const ScoreOptions& options) {
  const Value counts = counts_of("association", a, b ? b : a), totals = totals_of(a);
  const bool same = !b || b == a;
  return a.graph().add({.op = "association",
                        .inputs = {counts, totals, same ? totals : totals_of(b)},
                        .outputs = {counts.shape()},
                        .forward = [options, same, documents = documents_of("association", a)](
                                       const Context& c, const Frame& f) {
                          detail::bits::score_tile(c, f.in[0], f.in[1], f.in[2], documents, options,
                                                   same ? std::optional<Index>(0) : std::nullopt,
                                                   f.out[0]);
                        }});
}

Selected strongest_associations(const Value& offsets, const Value& indices, Index documents,
                                Index k, const ScoreOptions& score, CountMethod method) {
  constexpr const char* op = "strongest_associations";
  const Index terms = count_terms(op, offsets, documents);
  require(score.min_count >= 0, op, ": min_count must be 0 or more, not ", score.min_count);
  detail::search::check_k(op, terms, k, 1);
  const Shape shape{terms, k};
  const auto forward = [=](const Context& c, const Frame& f) {
    for (Index b = 0; b < f.out[0].batch && !c.dry_run(); ++b) {
      const HostBitMatrix matrix =
          download_matrix(c.space(), f.in[0].entry(b), f.in[1].entry(b), documents);
      const Associations best =
          strongest_associations(matrix, matrix, k, score, {.method = method});
      upload(c.space(), best.scores.values(), f.out[0].entry(b));
      upload(c.space(), {best.indices.begin(), best.indices.end()}, f.out[1].entry(b));
    }
  };
  Graph& graph = offsets.graph();
  const Value values = graph.add({.op = op,
                                  .inputs = {offsets, indices},
                                  .outputs = {shape, shape},
                                  .forward = forward,
                                  .replayable = false});
  return {values, graph.declare_integer(values.with_port(1))};
}

void detail::bits::add_bit_ops(Registry& registry) {
  const Op::Key indptr{"indptr", "[terms + 1]: where each term's indices start"};
  const Op::Key indices{"indices", "the documents of each term in turn"};
  const Op::Key documents{"documents", "how many there are"};
  registry.add({"pack_bits",
                "A bit matrix, of 64 documents to a word",
                {{"in", "[terms, documents], where anything but 0 is present; or else:"},
                 indptr,
                 indices,
                 documents},
                [](const Arguments& a) {
                  if (!a.has("indptr") && !a.has("indices") && !a.has("documents"))
                    return pack_bits(a.value("in"));
                  if (a.has("in"))
                    a["in"].fail("give either 'in', or 'indptr', 'indices' and 'documents'");
                  return pack_bits(a.value("indptr"), a.value("indices"), a["documents"].integer());
                }});
  const Op::Key in{"in", "[A] or [A, B]: bit matrices"};
  registry.add({"cooccurrence",
                "The documents that each two terms share",
                {in},
                [](const Arguments& a) {
                  const auto [first, second] = matrices(a);
                  return cooccurrence(first, second);
                },
                true});
  registry.add({"association",
                "How strongly each two terms go together",
                {in,
                 {"score", "count, jaccard, cosine or pmi (jaccard)"},
                 {"min_count", "a pair with fewer documents in common gets NaN (0)"},
                 {"self", "false gives NaN to a term's pair with itself (true)"}},
                [](const Arguments& a) {
                  const auto [first, second] = matrices(a);
                  return association(first, second, score_options(a, {}));
                },
                true});
  registry.add(
      {"strongest_associations",
       "The k terms that go best with each term of a sparse matrix; ports values and indices",
       {indptr,
        indices,
        documents,
        {"k", "how many terms to find for each"},
        {"score", "count, jaccard, cosine or pmi (jaccard)"},
        {"min_count", "pairs with fewer documents in common are left out (1)"},
        {"self", "true lets a term be paired with itself (false)"},
        {"method", "automatic, dense or sparse (automatic)"}},
       [](const Arguments& a) {
         const auto method = static_cast<CountMethod>(
             a.has("method") ? a["method"].choice({"automatic", "dense", "sparse"}) : 0);
         const Selected best = strongest_associations(
             a.value("indptr"), a.value("indices"), a["documents"].integer(), a["k"].integer(),
             score_options(a, {.min_count = 1, .self = false}), method);
         Results results;
         results.ports = {{"values", best.values}, {"indices", best.indices}};
         return results;
       }});
}

}  // namespace knode
