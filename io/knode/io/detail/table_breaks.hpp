#pragma once

#include <knode/io/detail/table_layout.hpp>
#include <knode/io/detail/text_file.hpp>

#include <set>

namespace knode::io::detail {

/// Detects where a second table starts in a file, so that the two are not read as one. Concatenated
/// files of one table repeat the header too, but they have the same comments above it each time.
class TableBreaks {
 public:
  /// If `may_repeat` is true, the header may be repeated under any comments.
  TableBreaks(const TableLayout& layout, bool may_repeat)
      : layout_(layout), may_repeat_(may_repeat) {}

  /// Call this for each record that is not a row. Throws a SettingError if the record is the header
  /// of a second table.
  void skip(const Records& record);
  /// Call this for each row that was read. It adds a warning if the comment above the row may be
  /// the header of a second table.
  void add_row(const Records& record, std::vector<LineWarning>& warnings);
  /// Call this for a row that cannot be read because of `cause`. Throws a more helpful SettingError
  /// if the row may be a title or a header.
  void explain(const Records& record, const char* cause) const;

 private:
  [[noreturn]] void fail(const Records& record, const std::string& what,
                         const std::string& second) const;

  const TableLayout& layout_;
  bool may_repeat_;
  std::set<std::vector<std::string>> first_comments_;
  Index last_row_ = 0;
  Index other_names_ = 0;  ///< the line of a comment that may be another table's header
  bool names_are_comment_ = false, has_blank_ = false, has_warned_ = false;
  bool has_gap_ = false, has_new_comment_ = false;  ///< since the last row
};

}  // namespace knode::io::detail
