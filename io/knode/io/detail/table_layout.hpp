#pragma once

#include <knode/io/detail/records.hpp>
#include <knode/io/table.hpp>

namespace knode::io::detail {

/// Where a table stands in its text.
struct TableLayout {
  char separator = ',';
  std::vector<std::string> header;  ///< a name, perhaps empty, for each column
  std::vector<bool> is_numeric;
  Index header_line = 0, first_row = 0;

  /// Whether the record is one of the table's rows, sound or not: neither a title, a comment nor
  /// the header again.
  bool is_row(const Records& record) const;
  /// Whether the record is the header again.
  bool repeats_names(const Records& record) const;
  /// Whether it has a cell for each column, and nothing but empty ones beyond.
  bool fits(const Records& record) const;
};

/// Throws a SettingError, for its line.
TableLayout find_layout(std::string_view text, const TableOptions& options);

/// With either decimal mark; also true and false.
bool is_number(std::string_view cell);
/// Empty, or a word such as NA.
bool is_missing(std::string_view cell);
/// 1 or 0 for true or false.
std::optional<int> read_truth(std::string_view cell);

}  // namespace knode::io::detail
