#pragma once

#include <knode/io/detail/table_layout.hpp>
#include <knode/io/detail/text_file.hpp>

#include <set>

namespace knode::io::detail {

/// Notices where a second table starts in a file, so that the two are not read as one. Files that
/// were joined repeat their names too, but they have the same comments above those each time.
class TableBreaks {
 public:
  /// `may_repeat` allows the names to come again under any comments.
  TableBreaks(const TableLayout& layout, bool may_repeat)
      : layout_(layout), may_repeat_(may_repeat) {}

  /// Takes each record that is no row. Throws a SettingError if it heads a second table.
  void pass_over(const Records& record);
  /// Takes each row that was read. It warns if a comment may have named other columns for it.
  void add_row(const Records& record, std::vector<LineWarning>& warnings);
  /// For a row that cannot be read, for this cause. Throws a better SettingError if it may be a
  /// title or names.
  void explain(const Records& record, const char* cause) const;

 private:
  [[noreturn]] void fail(const Records& record, const std::string& what,
                         const std::string& second) const;

  const TableLayout& layout_;
  bool may_repeat_;
  std::set<std::vector<std::string>> first_comments_;
  Index last_row_ = 0;
  Index other_names_ = 0;  ///< the line of a comment that may hold them
  bool names_are_comment_ = false, has_blank_ = false, has_warned_ = false;
  bool has_gap_ = false, has_new_comment_ = false;  ///< since the last row
};

}  // namespace knode::io::detail
