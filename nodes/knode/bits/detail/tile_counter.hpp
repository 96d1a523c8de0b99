#pragma once

#include <knode/bits/detail/sparse_product.hpp>
#include <knode/core/detail/mirrored.hpp>
#include <knode/parallel/balance.hpp>

namespace knode::detail::bits {

/// How a product is cut so that it fits a budget.
struct TilePlan {
  Index height, width, words;

  /// `k` best are to be taken from each row and column of a tile. All ranks get the same plan.
  TilePlan(const HostBitMatrix& a, const HostBitMatrix& b, Index k, const TileOptions& options);
};

/// A tile of the product, and this rank's rows of it.
struct TilePart {
  Index row, column, height, width;
  Split::Rows share;
  /// True if the tile also stands for its transpose, on the other side of the diagonal.
  bool mirrored;

  Index first_row() const { return row + share.first; }
  Shape shape() const { return {share.size(), width}; }
};

/// Counts and scores tiles. The dense method takes a run of words at a time.
class TileCounter {
 public:
  TileCounter(const HostBitMatrix& a, const HostBitMatrix& b, const TilePlan& plan,
              bool sparse = false);
  ~TileCounter();
  TileCounter(const TileCounter&) = delete;
  TileCounter& operator=(const TileCounter&) = delete;

  void for_each_tile(const TileOptions& options,
                     const std::function<void(const TilePart&)>& use) const;

  /// Puts the part's scores into `result().for_kernels()`.
  void score(const TilePart& part, const ScoreOptions& options);
  const Mirrored& result() const { return result_; }
  const ExecutionSpace& space() const { return space_; }

  /// Times the counting of the first run of words.
  parallel::RankTiming time(const TilePart& part);

 private:
  // Rows of a matrix, as far as they are on the device.
  struct Panel {
    const HostBitMatrix& matrix;
    Mirrored memory;
    std::array<Index, 3> held{};  ///< the first row, the rows and the first word
  };

  void load(Panel& panel, Index first_row, Index rows, Index first_word);
  void count(const TilePart& part, Index first_word, bool on_device, bool on_host);
  void count_sparsely(const TilePart& part, const InvertedIndex& index);

  const ExecutionSpace& space_;
  TilePlan plan_;
  Panel a_, b_;
  std::optional<InvertedIndex> b_index_;  ///< for the sparse method
  Mirrored result_, totals_;
  std::vector<double> a_totals_, b_totals_;
};

}  // namespace knode::detail::bits
