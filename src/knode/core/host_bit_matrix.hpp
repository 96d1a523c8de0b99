#pragma once

#include <knode/core/shape.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace knode {

/// Returns the number of 64-bit words in a packed row. Column c of the row is bit c % 64 of word c
/// / 64, and the bits beyond the last column are 0.
constexpr Index packed_words(Index columns) { return (columns + 63) / 64; }

/// A matrix of bits in host memory, such as one of terms by documents. Each row is stored either as
/// packed words or as a list of the columns that are set.
class HostBitMatrix {
 public:
  /// Makes a matrix from a row-major array of words with the shape [rows, packed_words(columns)].
  static HostBitMatrix packed(Index rows, Index columns, std::vector<std::uint64_t> words);
  /// Makes a matrix in which row i has the columns indices[offsets[i]] to indices[offsets[i + 1] -
  /// 1] set. They may be in any order, and a column that is listed twice counts once.
  static HostBitMatrix sparse(Index columns, std::vector<Index> offsets,
                              std::vector<Index> indices);
  /// Makes a matrix in which each row has the columns list(row) set.
  static HostBitMatrix sparse(Index rows, Index columns,
                              const std::function<std::vector<Index>(Index)>& list);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index words() const { return packed_words(columns_); }

  /// Returns the number of bits that are set in a row.
  Index count(Index row) const;
  /// Returns the columns that are set in a row, in increasing order.
  std::vector<Index> set_columns(Index row) const;
  /// Fills `out` with the row's words, starting at word `first`. Words beyond the end of the row
  /// are 0.
  void pack(Index row, Index first, std::span<std::uint64_t> out) const;

 private:
  HostBitMatrix(Index rows, Index columns);

  Index rows_, columns_;
  std::vector<std::uint64_t> words_;
  std::vector<Index> offsets_, indices_;  ///< empty if the matrix is packed
};

}  // namespace knode
