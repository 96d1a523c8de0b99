#pragma once

#include <knode/core/shape.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace knode {

/// Column c of a row of bits is bit c % 64 of its word c / 64. The bits beyond the last are 0.
constexpr Index packed_words(Index columns) { return (columns + 63) / 64; }

/// A matrix of bits in host memory, such as terms by documents: packed, or as lists of columns.
class HostBitMatrix {
 public:
  /// From [rows, packed_words(columns)] words.
  static HostBitMatrix packed(Index rows, Index columns, std::vector<std::uint64_t> words);
  /// Row i has the columns indices[offsets[i]] to indices[offsets[i + 1] - 1], in any order. One
  /// that is there twice counts once.
  static HostBitMatrix sparse(Index columns, std::vector<Index> offsets,
                              std::vector<Index> indices);
  /// The same from list(row) for each row.
  static HostBitMatrix sparse(Index rows, Index columns,
                              const std::function<std::vector<Index>(Index)>& list);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index words() const { return packed_words(columns_); }

  /// The bits that are set in a row.
  Index count(Index row) const;
  /// Their columns, in order.
  std::vector<Index> set_columns(Index row) const;
  /// Fills `out` with the row's words from `first` on. Those beyond its end are 0.
  void pack(Index row, Index first, std::span<std::uint64_t> out) const;

 private:
  HostBitMatrix(Index rows, Index columns);

  Index rows_, columns_;
  std::vector<std::uint64_t> words_;
  std::vector<Index> offsets_, indices_;  ///< empty if it is packed
};

}  // namespace knode
