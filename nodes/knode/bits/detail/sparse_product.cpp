#include <knode/bits/detail/scores.hpp>
#include <knode/bits/detail/sparse_product.hpp>
#include <knode/core/detail/interruption.hpp>
#include <knode/core/runtime.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

namespace knode::detail::bits {
namespace {

double set_bits(const HostBitMatrix& matrix) {
  Index sum = 0;
  for (Index row = 0; row < matrix.rows(); ++row) sum += matrix.count(row);
  return static_cast<double>(sum);
}

// Returns the number of terms of each document, followed by a 0.
std::vector<Index> document_lengths(const HostBitMatrix& matrix) {
  std::vector<Index> lengths(matrix.columns() + 1);
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (const Index document : matrix.set_columns(row)) ++lengths[document];
  }
  return lengths;
}

// Returns a value that at least k of the scores reach, or -1. It is the least of the maxima of k
// parts.
double reached_by_k(std::span<const double> scores, std::size_t k) {
  double least = infinity;
  for (std::size_t part = 0; part < k; ++part) {
    double greatest = -1;
    for (std::size_t i = part; i < scores.size(); i += k) greatest = std::max(greatest, scores[i]);
    least = std::min(least, greatest);
  }
  return least;
}

// Ranks the terms of B for one term of A at a time. Each thread has one.
class RowRanker {
 public:
  RowRanker(const HostBitMatrix& a, const HostBitMatrix& b, const InvertedIndex& index,
            const ScoreOptions& options)
      : a_(a),
        index_(index),
        options_(options),
        leaves_out_own_(&a == &b && !options.self),
        counters_(b.rows()),
        partners_(b.rows() + 1),
        scores_(b.rows()) {
    for (Index term = 0; term < b.rows(); ++term)
      counters_[term].total = static_cast<std::uint32_t>(b.count(term));
  }

  void rank(Index row, std::span<ScoredTerm> best) {
    const std::vector<Index> documents = a_.set_columns(row);
    const std::span<const std::uint32_t> partners = accumulate(documents);
    const Index left_out = leaves_out_own_ ? row : -1;
    ScoredTerm* end = gather_best(
        partners, score_all(partners, static_cast<double>(documents.size()), left_out), best);
    std::sort_heap(best.data(), end);

    // The pairs without a common document all tie, below the others.
    const Index zeros = options_.min_count <= 0 ? std::ssize(counters_) : 0;
    for (Index term = 0; term < zeros && end < best.data() + best.size(); ++term) {
      if (counters_[term].common == 0 && term != left_out)
        *end++ = {score_of_none(options_.score), term};
    }
    for (const Index term : partners) counters_[term].common = 0;
  }

 private:
  // A term's documents in common with the row, and in all.
  struct Counter {
    std::uint32_t common, total;
  };

  // Counts the common documents, and returns the terms that have any.
  std::span<const std::uint32_t> accumulate(const std::vector<Index>& documents) {
    // The documents lie anywhere in memory, so a batch of them is fetched before any is read.
    std::array<std::span<const std::uint32_t>, 32> batch;
    Counter* counters = counters_.data();
    std::uint32_t* next = partners_.data();
    for (std::size_t first = 0; first < documents.size(); first += batch.size()) {
      const std::size_t size = std::min(batch.size(), documents.size() - first);
      for (std::size_t k = 0; k < size; ++k) {
        batch[k] = index_[documents[first + k]];
        __builtin_prefetch(batch[k].data());
        __builtin_prefetch(batch[k].data() + batch[k].size());
      }
      for (std::size_t k = 0; k < size; ++k) {
        for (const std::uint32_t term : batch[k]) {
          *next = term;
          next += counters[term].common++ == 0 ? 1 : 0;
        }
      }
    }
    return {partners_.data(), next};
  }

  // Returns the partners' scores, with -1 for those that are left out.
  std::span<const double> score_all(std::span<const std::uint32_t> partners, double total,
                                    Index left_out) {
    const ScoreOptions options = options_;
    const auto documents = static_cast<double>(a_.columns());
    const Counter* counters = counters_.data();
    double* scores = scores_.data();
    for (std::size_t i = 0; i < partners.size(); ++i) {
      const auto [common, other_total] = counters[partners[i]];
      const double score = score_of(options.score, common, total, other_total, documents);
      scores[i] = common < options.min_count || partners[i] == left_out ? -1 : score;
    }
    return {scores, partners.size()};
  }

  // Fills `best` as a heap, with the worst of the best partners on top. Returns the heap's end.
  static ScoredTerm* gather_best(std::span<const std::uint32_t> partners,
                                 std::span<const double> scores, std::span<ScoredTerm> best) {
    ScoredTerm *heap = best.data(), *end = heap, *full = heap + best.size();
    double threshold = std::max(reached_by_k(scores, best.size()), 0.0);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const double score = scores[i];
      if (score < threshold) [[likely]]
        continue;
      const Index term = partners[i];
      if (end == full && heap[0] < ScoredTerm{score, term}) continue;
      if (end == full) std::pop_heap(heap, end--);
      *end++ = {score, term};
      std::push_heap(heap, end);
      if (end == full) threshold = heap[0].score;
    }
    return end;
  }

  const HostBitMatrix& a_;
  const InvertedIndex& index_;
  ScoreOptions options_;
  bool leaves_out_own_;
  std::vector<Counter> counters_;
  std::vector<std::uint32_t> partners_;
  std::vector<double> scores_;
};

// The device takes them, because its logarithm can differ from the host's in the last bit.
void take_logarithms(std::span<ScoredTerm> terms) {
  const ExecutionSpace& space = default_space();
  std::vector<double> scores(terms.size());
  std::ranges::transform(terms, scores.begin(), &ScoredTerm::score);
  const Buffer on_device = uploaded("knode::cooccurrence::scores", space, scores);
  bits::take_logarithms(space, {on_device.data(), {std::ssize(scores)}});
  copy_to_host(space, scores.data(), on_device.data(), std::span(scores).size_bytes());
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i].score = scores[i];
}

}  // namespace

bool suits_sparse_product(const HostBitMatrix& a, const HostBitMatrix& b, bool fills_zeros) {
  // Rough costs in nanoseconds of one core. A GPU is weighed against eight cores.
  constexpr double dense_word = on_gpu ? 0.0003 : 0.1, dense_pair = on_gpu ? 0.3 : 3;
  constexpr double packed_word = 0.5, sparse_bit = 30, sparse_pair = 2, document = 4;
  if (a.columns() == 0 || std::max(b.rows(), b.columns()) > most_sparse) return false;

  const auto words = static_cast<double>(a.words()), documents = static_cast<double>(a.columns());
  const double pairs =
      static_cast<double>(a.rows()) * static_cast<double>(b.rows()) / (&a == &b ? 2 : 1);
  const double dense = pairs * (words * dense_word + (fills_zeros ? 0 : dense_pair)) +
                       static_cast<double>(a.rows() + b.rows()) * words * packed_word;
  const double a_bits = set_bits(a), b_bits = &a == &b ? a_bits : set_bits(b);
  const auto is_faster = [&](double sparse_pairs) {
    return (a_bits + b_bits) * sparse_bit + documents * document + sparse_pairs * sparse_pair <
           dense;
  };
  // Counting the pairs takes a pass over all bits, so it is first assumed that the documents are
  // equally long.
  if (!is_faster(a_bits * b_bits / documents)) return false;
  const std::vector<Index> a_lengths = document_lengths(a);
  const std::vector<Index> b_lengths = &a == &b ? a_lengths : document_lengths(b);
  return is_faster(std::transform_reduce(
      a_lengths.begin(), a_lengths.end(), b_lengths.begin(), 0.0, std::plus(),
      [](Index x, Index y) { return static_cast<double>(x) * static_cast<double>(y); }));
}

InvertedIndex::InvertedIndex(const HostBitMatrix& matrix) : offsets_(document_lengths(matrix)) {
  // Each offset starts at the end of its document, and moves to the start as the terms are filled
  // in.
  std::inclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin());
  terms_.resize(offsets_.back());
  for (Index term = matrix.rows() - 1; term >= 0; --term) {
    for (const Index document : matrix.set_columns(term))
      terms_[--offsets_[document]] = static_cast<std::uint32_t>(term);
  }
}

void InvertedIndex::count(const std::vector<Index>& documents, Index first,
                          std::span<double> out) const {
  std::ranges::fill(out, 0);
  for (const Index document : documents) {
    const std::span<const std::uint32_t> terms = (*this)[document];
    for (auto term = std::ranges::lower_bound(terms, first, {}, [](Index t) { return t; });
         term != terms.end() && *term - first < std::ssize(out); ++term)
      ++out[*term - first];
  }
}

bool ScoredTerm::operator<(const ScoredTerm& other) const {
  if (std::isnan(score) || std::isnan(other.score)) return !std::isnan(score);
  return score > other.score || (score == other.score && index < other.index);
}

void find_strongest_sparsely(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                             const ScoreOptions& score, const Split::Rows& share,
                             const TileOptions::Progress& progress, std::span<ScoredTerm> best) {
  const InvertedIndex index(b);
  const ExecutionSpace& space = default_space();
  std::vector<RowRanker> rankers(host_threads(space), RowRanker(a, b, index, score));
  // The progress is reported between rounds, on the caller's thread. Within a round the threads
  // take rows in turn, because a frequent term takes far longer than a rare one.
  const Index round = std::max<Index>(ceil_div(share.size(), 100), 64 * std::ssize(rankers));
  for (Index first = share.first; first < share.end; first += round) {
    if (progress) progress("terms", first - share.first, share.size());
    std::atomic<Index> next = first;
    const Index end = std::min(first + round, share.end);
    on_host_threads(
        "knode::cooccurrence::sparse", space, static_cast<int>(rankers.size()), [&](int thread) {
          for (Index row = next++; row < end && !InterruptScope::is_stopping(); row = next++)
            rankers[thread].rank(row, best.subspan(row * k, k));
        });
    InterruptScope::check();
  }
  if (score.score == Score::pmi) take_logarithms(best.subspan(share.first * k, share.size() * k));
  if (progress && share.size() > 0) progress("terms", share.size(), share.size());
}

}  // namespace knode::detail::bits
