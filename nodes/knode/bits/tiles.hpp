#pragma once

// These functions count the co-occurrences of matrices in host memory. The product may be larger
// than any memory. If the split spans ranks, all ranks must make the same call.

#include <knode/bits/cooccurrence.hpp>
#include <knode/parallel/split.hpp>
#include <knode/search/top_k.hpp>

namespace knode {

/// How the documents that two terms share are counted. Every method gives the same results.
enum class CountMethod {
  automatic,  ///< the one that is expected to be faster at the density of the matrices
  dense,      ///< ANDs and counts whole rows of bits, on the device
  sparse      ///< visits only the pairs of terms that share a document, on the host's threads
};

struct TileOptions {
  /// Gets the name of what is counted, how many of them this rank has done, and how many it has.
  using Progress = std::function<void(std::string_view items, Index done, Index total)>;

  /// The bytes of a rank's device that the tiles may take. 0 means half of what is free, up to 8
  /// GiB. With a GPU, as many bytes are pinned on the host.
  Index memory = 0;
  /// How the rows of each tile are shared out. Only ranks that hold a share compute.
  Split split;
  CountMethod method = CountMethod::automatic;
  /// If it is set, it is called now and then, on the caller's thread.
  Progress progress;
};

/// Gets the part of the result from (row, column) on, in host memory.
using WriteTile = std::function<void(Index row, Index column, const ConstArrayRef& tile)>;

/// Computes the score of every term of `a` with every term of `b`, and passes each once to the
/// first rank's `write`. It takes half the work if `b` is `a`.
void cooccurrence_in_tiles(const HostBitMatrix& a, const HostBitMatrix& b, const WriteTile& write,
                           const ScoreOptions& score = {Score::count},
                           const TileOptions& options = {});

/// Both arrays are [terms, k], with the best first. Places for which no pair is left have the index
/// -1 and the score NaN.
struct Associations {
  std::vector<Index> indices;
  HostArray scores;
};

/// Finds for each term of `a` the k terms of `b` with the highest scores. Only these leave the
/// device. With the sparse method, the time follows the number of pairs that share a document.
Associations strongest_associations(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                                    const ScoreOptions& score = {.min_count = 1, .self = false},
                                    const TileOptions& options = {});

/// Adds the same search to a graph. Term i is in the documents indices[offsets[i]] to
/// indices[offsets[i + 1] - 1], and is paired with all terms. The node copies its inputs to the
/// host, waits for the device, and has no derivative.
Selected strongest_associations(const Value& offsets, const Value& indices, Index documents,
                                Index k,
                                const ScoreOptions& score = {.min_count = 1, .self = false},
                                CountMethod method = CountMethod::automatic);

/// Returns the split under which the dense method counts one tile soonest, as `balance` finds it.
Split balanced_split(const HostBitMatrix& a, const HostBitMatrix& b, Index memory = 0);

}  // namespace knode
