#pragma once

#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/table.hpp>

namespace knode::io::detail {

/// Returns a cell in quotes, cut short so that it fits into a message of one line.
std::string quoted_cell(std::string_view cell);

/// Converts the cells of one column to its values. Errors are SettingErrors with the cell's line.
class ColumnReader {
 public:
  ColumnReader(std::string name, bool is_numeric);

  void add(std::string_view cell, Index line, NumberStyle style);
  /// Returns the column. Throws if a cell is still ambiguous after all cells have been seen.
  Table::Column finish(std::vector<LineWarning>& warnings);

 private:
  struct SuspectCell {
    Index line = 0;
    std::string cell;

    void note(Index at, std::string_view text);
  };

  bool add_integer(std::string_view cell, Index line);
  void add_real(std::string_view cell, Index line, NumberStyle style);
  std::string about(std::string_view cell) const;
  [[noreturn]] void fail(Index line, std::string_view cell, const std::string& message) const;

  Table::Column column_;
  SuspectCell rounded_, range_;  ///< the first rounded integer, and the first possible range
  bool has_fraction_ = false, has_exponent_ = false;
};

}  // namespace knode::io::detail
