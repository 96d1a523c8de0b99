#include "console.hpp"
#include "search_tools.hpp"
#include "tool_output.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/io/input_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <fmt/format.h>

#include <iostream>
#include <numeric>

namespace knode::app {
namespace {

using detail::require;

bool holds_hdf5(const DataSource& source) {
  return source.path != "/" ||
         (std::filesystem::is_regular_file(source.file) && io::is_hdf5(source.file));
}

io::TermMatrix read_matrix(const std::vector<std::string>& words, const CooccurFlags& flags) {
  const DataSource first(words[0]);
  if (!holds_hdf5(first)) return io::read_corpus({words.begin(), words.end()}, flags.corpus);
  require(words.size() == 1, first.file,
          ": only text can be in several files; for A and B, use --with");
  return io::read_term_matrix(first.file, first.path, flags.transposed);
}

void check_flags(const CooccurFlags& flags) {
  const DataSource first(flags.sources[0]), second(flags.with.value_or(flags.sources[0]));
  const int matrices = (holds_hdf5(first) ? 1 : 0) + (holds_hdf5(second) ? 1 : 0);
  require(!flags.transposed || matrices > 0, first.file,
          ": it is text, so --transposed means nothing");
  require(!flags.has_corpus_flags || matrices < 2, first.file,
          ": it is a matrix, so the options for text mean nothing");
}

void check_documents(const io::TermMatrix& a, const io::TermMatrix& b, const CooccurFlags& flags) {
  const std::string &first = flags.sources[0], second = flags.with.value_or("");
  require(a.bits.columns() == b.bits.columns(), first, " has ", a.bits.columns(),
          " documents, but ", second, " has ", b.bits.columns());
  require(a.blank_lines == b.blank_lines || holds_hdf5(DataSource(first)) ||
              holds_hdf5(DataSource(second)),
          first, " and ", second,
          " have blank lines in different places, so their documents do not line up; put a '-' on "
          "those lines");
}

std::string name_of(const io::TermMatrix& matrix, Index term) {
  return matrix.terms.empty() ? std::to_string(term) : matrix.terms[term];
}

// Returns the rows that --term names. A name is tried as it is, and then normalised as a text's
// terms are.
std::vector<Index> find_terms(const io::TermMatrix& matrix, const CooccurFlags& flags) {
  std::vector<std::string> names(flags.terms.empty() ? 0 : matrix.bits.rows());
  for (Index term = 0; term < std::ssize(names); ++term) names[term] = name_of(matrix, term);
  std::vector<Index> numbers;
  for (const std::string& word : flags.terms) {
    auto found = std::ranges::find(names, word);
    if (found == names.end())
      found = std::ranges::find(names, detail::join(io::terms_of(word, flags.corpus.ascii), " "));
    require(found != names.end(), "--term ", word, ": there is no such term",
            matrix.terms.empty() ? "; the terms have numbers, but no names" : "");
    numbers.push_back(found - names.begin());
  }
  return numbers;
}

io::TermMatrix rows_of(const io::TermMatrix& matrix, const std::vector<Index>& terms) {
  const auto list = [&](Index row) { return matrix.bits.set_columns(terms[row]); };
  io::TermMatrix rows{HostBitMatrix::sparse(std::ssize(terms), matrix.bits.columns(), list)};
  for (const Index term : terms) rows.terms.push_back(name_of(matrix, term));
  return rows;
}

// Removes each row's own term from lists that have one more place than the k that are wanted.
Associations without_own(const Associations& found, const std::vector<Index>& own, Index k) {
  const Index given = found.scores.shape()[1], rows = std::ssize(own);
  Associations kept{std::vector<Index>(rows * k, -1),
                    {{rows, k}, std::vector(rows * k, detail::not_a_number)}};
  for (Index i = 0; i < rows; ++i) {
    for (Index from = i * given, to = i * k; from < (i + 1) * given && to < (i + 1) * k; ++from) {
      if (found.indices[from] == own[i]) continue;
      kept.indices[to] = found.indices[from];
      kept.scores[to++] = found.scores[from];
    }
  }
  return kept;
}

void print(const Associations& best, const io::TermMatrix& a, const io::TermMatrix& b,
           bool counts) {
  const Index k = best.scores.shape()[1];
  for (Index i = 0; i < a.bits.rows(); ++i) {
    std::string line = name_of(a, i) + ":";
    for (Index at = i * k; at < (i + 1) * k && best.indices[at] >= 0; ++at) {
      line += fmt::format("{} {} {:.{}g}", at > i * k ? "," : "", name_of(b, best.indices[at]),
                          best.scores[at], counts ? 15 : 4);
    }
    std::cout << line << '\n';
  }
}

}  // namespace

void cooccur_command(const JobFlags& job_flags, const CooccurFlags& flags) {
  std::vector<std::filesystem::path> inputs{flags.corpus.vocabulary.value_or(""),
                                            DataSource(flags.with.value_or("")).file};
  for (const std::string& word : flags.sources) inputs.emplace_back(DataSource(word).file);
  ToolOutput output(job_flags, inputs);
  detail::inference::ProgressMeter meter = progress_meter(job_flags.quiet);
  TileOptions options{
      flags.memory, split_of(job_flags), flags.method,
      [&](std::string_view items, Index done, Index total) { meter.show(items, done, total); }};

  check_flags(flags);
  const io::TermMatrix all = read_matrix(flags.sources, flags);
  std::optional<io::TermMatrix> some, other;
  const std::vector<Index> chosen = find_terms(all, flags);
  if (!chosen.empty()) some = rows_of(all, chosen);
  if (flags.with) other = read_matrix({*flags.with}, flags);
  warn(all.warnings);
  if (other) warn(other->warnings);
  const io::TermMatrix &a = some ? *some : all, &b = other ? *other : all;
  check_documents(all, b, flags);
  check_same_on_all_ranks(detail::text(a.bits.rows(), ' ', b.bits.rows(), ' ', a.bits.columns()));

  if (job_flags.balance) options.split = balanced_split(a.bits, b.bits, flags.memory);
  if (job_flags.balance && !job_flags.quiet)
    std::cout << "The tiles are shared out as by --split " << options.split << "\n\n";
  const ScoreOptions score{flags.score.value_or(flags.top ? Score::jaccard : Score::count),
                           flags.min_count.value_or(flags.top ? 1 : 0), !flags.top};
  if (flags.top) {
    const bool finds_itself = some && !other;
    require(b.bits.rows() > 0, flags.with.value_or(flags.sources[0]), ": it has no terms");
    const Index k = std::min(*flags.top, b.bits.rows());
    Associations best = strongest_associations(
        a.bits, b.bits, std::min(k + (finds_itself ? 1 : 0), b.bits.rows()), score, options);
    if (finds_itself) best = without_own(best, chosen, k);
    output.add("top_k/values", ConstArrayRef(best.scores.data(), best.scores.shape()));
    output.add("top_k/indices", {best.indices.data(), NumberType::int64, best.scores.shape()});
    if (!job_flags.quiet && Ranks::own() == 0) print(best, a, b, score.score == Score::count);
  } else {
    const bool counts = score.score == Score::count && score.min_count == 0;
    const std::string node = counts ? "cooccurrence" : "association";
    const NumberType whole =
        a.bits.columns() < Index{1} << 31 ? NumberType::int32 : NumberType::int64;
    output.reserve(node, {a.bits.rows(), b.bits.rows()}, counts ? whole : NumberType::float64);
    const bool prints_sum = counts && !job_flags.quiet;
    double sum = 0;
    cooccurrence_in_tiles(
        a.bits, b.bits,
        [&](Index row, Index column, const ConstArrayRef& tile) {
          output.write(node, tile, row, column);
          if (prints_sum) sum += std::reduce(tile.data, tile.data + tile.size());
        },
        score, options);
    output.print();
    if (prints_sum) std::cout << fmt::format("The counts sum to {:.0f}\n", sum);
  }
  output.add_texts("terms", a.terms);
  if (&a != &b) output.add_texts("column_terms", b.terms);
  output.finish();
}

}  // namespace knode::app
