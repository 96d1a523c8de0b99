#pragma once

#include <knode/core/shape.hpp>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace knode::io::detail {

/// Cuts CSV into records and cells, with the quotes of RFC 4180. The separator ' ' stands for any
/// run of blanks. Records without content are passed over, and cells lose the blanks around them.
class Records {
 public:
  Records(std::string_view text, char separator) : text_(text), separator_(separator) {}

  /// False at the end.
  bool next();

  const std::vector<std::string_view>& cells() const { return cells_; }
  /// Where the record starts, from 1.
  Index line() const { return line_; }
  /// How many records without content came just before it.
  Index skipped() const { return skipped_; }
  /// How many of its cells are in quotes.
  std::size_t quoted() const { return quoted_; }
  /// Whether it starts with '#', but not with an error of a spreadsheet. It is then one line,
  /// whatever its quotes.
  bool is_marked() const { return is_marked_; }
  /// Why the cells may not be what was meant, or nothing.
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
  bool is_marked_ = false;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace knode::io::detail
