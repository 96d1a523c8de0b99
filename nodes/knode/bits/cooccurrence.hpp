#pragma once

// Bit matrices of terms by documents, and how often two terms share a document.

#include <knode/core/host_bit_matrix.hpp>
#include <knode/core/number_array_ref.hpp>
#include <knode/graph/registry.hpp>

namespace knode {

/// A bit matrix has the shape [terms, packed_words(documents)].
using BitMatrixRef = BasicArrayRef<std::uint64_t>;
using ConstBitMatrixRef = BasicArrayRef<const std::uint64_t>;

/// Packs an array of [terms, documents], in which anything but 0 is present. A NaN is a fault.
void pack_bits(const Context& context, const ConstNumberArrayRef& in, const BitMatrixRef& out);

/// Packs compressed rows, in which term i is in the documents indices[offsets[i]] to
/// indices[offsets[i + 1] - 1]. An offset or an index that is out of place is a fault.
void pack_bits(const Context& context, const ConstArrayRef& offsets, const ConstArrayRef& indices,
               Index documents, const BitMatrixRef& out);

/// Counts the documents of each term. The result is [terms].
void count_bits(const Context& context, const ConstBitMatrixRef& in, const ArrayRef& out);

/// Sets out[i, j] = popcount(a[i] AND b[j]). It takes half the work if `b` is `a`.
void cooccurrence(const Context& context, const ConstBitMatrixRef& a, const ConstBitMatrixRef& b,
                  const ArrayRef& out);

/// How strongly two terms go together, if they are in a and in b of n documents and share c of
/// them.
enum class Score {
  count,    ///< c
  jaccard,  ///< c / (a + b - c)
  cosine,   ///< c / sqrt(a b)
  pmi       ///< ln(c n / (a b))
};

/// A pair that is left out gets NaN, which top_k ranks last. For c = 0, `pmi` is minus infinity and
/// the other scores are 0.
struct ScoreOptions {
  Score score = Score::jaccard;
  /// Leaves out the pairs with fewer documents in common.
  Index min_count = 0;
  /// False leaves out each term's pair with itself, if both sides are the same terms.
  bool self = true;
};

/// Turns counts into scores, from the totals of `count_bits`. `out` may be `counts`. Both sides
/// are the same terms if their totals are the same array.
void association(const Context& context, const ConstArrayRef& counts, const ConstArrayRef& a_totals,
                 const ConstArrayRef& b_totals, Index documents, const ScoreOptions& options,
                 const ArrayRef& out);

/// These add the same steps to a graph, without derivatives. Only `cooccurrence` and `association`
/// can take the bit matrix that `pack_bits` makes.
Value pack_bits(const Value& in);
Value pack_bits(const Value& offsets, const Value& indices, Index documents);
/// Without `b`, these pair the terms of `a` with each other.
Value cooccurrence(const Value& a, const Value& b = {});
Value association(const Value& a, const Value& b = {}, const ScoreOptions& options = {});

namespace detail::bits {

/// Does what `association` does for a tile, in which row i is the same term as column i + diagonal.
void score_tile(const Context& context, const ConstArrayRef& counts, const ConstArrayRef& a_totals,
                const ConstArrayRef& b_totals, Index documents, const ScoreOptions& options,
                std::optional<Index> diagonal, const ArrayRef& out);

void add_bit_ops(Registry& registry);

}  // namespace detail::bits
}  // namespace knode
