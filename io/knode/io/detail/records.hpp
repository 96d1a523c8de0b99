#pragma once

#include <knode/core/shape.hpp>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace knode::io::detail {

/// Splits CSV into records and cells, with the quoting of RFC 4180. The separator ' ' stands for
/// any run of blanks. Empty records are skipped, and the blanks around a cell are removed.
class Records {
 public:
  Records(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// Advances to the next record. Returns false at the end of the text.
  bool next();

  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Returns the line in which the record starts, counted from 1.
  Index line() const { return line_; }
  /// Returns the number of empty records just before this one.
  Index skipped() const { return skipped_; }
  /// Returns the number of the record's cells that are in quotes.
  std::size_t quoted() const { return quoted_; }
  /// Returns true if the record starts with '#', unless it starts with a spreadsheet's error such
  /// as #N/A. Such a record is always one line, whatever quotes it has.
  bool looks_like_comment() const { return looks_like_comment_; }
  /// Returns the reason why the record is malformed, or an empty string.
  std::string_view flaw() const { return flaw_; }

  static constexpr std::size_t most_cells = 1 << 16;

 private:
  void read_record();
  std::string_view read_cell(std::size_t limit);
  bool is_blank(std::size_t at) const;
  bool ends_cell(std::size_t at) const;

  std::string_view text_, flaw_;
  char separator_;
  std::size_t at_ = 0, quoted_ = 0;
  Index line_ = 0, next_line_ = 1, skipped_ = 0;
  bool looks_like_comment_ = false;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace knode::io::detail
