#pragma once

#include <knode/io/detail/records.hpp>
#include <knode/io/table.hpp>

namespace knode::io::detail {

/// The position and the structure of a table within its text.
struct TableLayout {
  char separator = ',';
  std::vector<std::string> header;  ///< a name, perhaps empty, for each column
  std::vector<bool> is_numeric;
  Index header_line = 0, first_row = 0;

  /// Returns true if the record is one of the table's rows, valid or not. Titles, comments and
  /// repeated headers are not rows.
  bool is_row(const Records& record) const;
  /// Returns true if the record repeats the header.
  bool repeats_names(const Records& record) const;
  /// Returns true if the record has a cell for each column, and any further cells are empty.
  bool fits(const Records& record) const;
};

/// Detects the layout by the rules of docs/files.md. Throws a SettingError with the line that is
/// ambiguous or faulty.
TableLayout find_layout(std::string_view text, const TableOptions& options);

/// Returns true for a number with either decimal mark, and for the words true and false.
bool is_number(std::string_view cell);
/// Returns true for an empty cell, or a word such as NA.
bool is_missing(std::string_view cell);
/// Returns 1 for the word true, 0 for false, and nothing for any other cell.
std::optional<int> read_boolean(std::string_view cell);

}  // namespace knode::io::detail
