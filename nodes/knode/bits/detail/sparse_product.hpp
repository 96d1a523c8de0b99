#pragma once

// The product of two sparse bit matrices on the host, one row at a time (Gustavson, 1978). For each
// document of a term, it visits the terms of that document, so its time follows the pairs that
// exist.

#include <knode/bits/tiles.hpp>

#include <span>

namespace knode::detail::bits {

/// The most terms of B, and the most documents, that the sparse product's 32-bit numbers can hold.
inline constexpr Index most_sparse = (Index{1} << 32) - 1;

/// Whether the sparse product is expected to be faster than the dense one. It depends only on the
/// matrices, so all ranks agree. `fills_zeros` says that every pair is written, as for a whole
/// matrix.
bool suits_sparse_product(const HostBitMatrix& a, const HostBitMatrix& b, bool fills_zeros);

/// The transpose of a bit matrix: for each document, its terms in rising order.
class InvertedIndex {
 public:
  explicit InvertedIndex(const HostBitMatrix& matrix);

  std::span<const std::uint32_t> operator[](Index document) const {
    return {terms_.data() + offsets_[document], terms_.data() + offsets_[document + 1]};
  }

  /// Sets out[j] to the number of these documents that term `first + j` is in.
  void count(const std::vector<Index>& documents, Index first, std::span<double> out) const;

 private:
  std::vector<Index> offsets_;
  std::vector<std::uint32_t> terms_;
};

/// A term and its score with another.
struct ScoredTerm {
  double score;
  Index index;

  /// The higher score comes first, and then the lower index. A NaN is last.
  bool operator<(const ScoredTerm& other) const;
};

/// Writes the k best terms of `b` for each of the rows `share` of `a`, best first, into `best`,
/// which is [a.rows(), k]. Places that no pair fills are left as they are.
void find_strongest_sparsely(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                             const ScoreOptions& score, const Split::Rows& share,
                             const TileOptions::Progress& progress, std::span<ScoredTerm> best);

}  // namespace knode::detail::bits
