#pragma once

// Co-occurrence of matrices in host memory, whose product need fit neither there nor on the device.
// If the split spans ranks, all of them make the same call.

#include <knode/bits/cooccurrence.hpp>
#include <knode/parallel/split.hpp>

namespace knode {

struct TileOptions {
  /// The bytes of a rank's device that the tiles may take; 0 for half of what is free, up to 8 GiB.
  /// Beside a GPU, as many are pinned on the host.
  Index memory = 0;
  /// How the rows of each tile are shared out. Only ranks that hold a share compute.
  Split split;
};

/// Gets the part of the result from (row, column) on, in host memory.
using WriteTile = std::function<void(Index row, Index column, const ConstArrayRef& tile)>;

/// The first rank's `write` gets every score of a's terms with b's once. It takes half the work if
/// `b` is `a`.
void cooccurrence_in_tiles(const HostBitMatrix& a, const HostBitMatrix& b, const WriteTile& write,
                           const ScoreOptions& score = {Score::count},
                           const TileOptions& options = {});

/// [terms, k], best first. Places for which no pair is left have the index -1 and the score NaN.
struct Associations {
  std::vector<Index> indices;
  HostArray scores;
};

/// For each of a's terms the k of b's with the highest scores. Only these leave the device.
Associations strongest_associations(const HostBitMatrix& a, const HostBitMatrix& b, Index k,
                                    const ScoreOptions& score = {.min_count = 1, .self = false},
                                    const TileOptions& options = {});

/// The split under which one tile is counted soonest, by `balance`.
Split balanced_split(const HostBitMatrix& a, const HostBitMatrix& b, Index memory = 0);

}  // namespace knode
