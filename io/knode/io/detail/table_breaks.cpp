#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/table_breaks.hpp>

#include <algorithm>
#include <utility>

namespace knode::io::detail {

using knode::detail::text;

void TableBreaks::skip(const Records& record) {
  std::vector<std::string> comment(record.cells().begin(), record.cells().end());
  has_gap_ = true;
  if (last_row_ == 0) {
    names_are_comment_ |= record.line() == layout_.header_line && record.looks_like_comment();
    first_comments_.insert(std::move(comment));
  } else if (!layout_.repeats_names(record)) {
    has_new_comment_ |= !first_comments_.contains(comment);
    has_blank_ |= record.skipped() > 0;
    const bool fits = comment.size() - (comment[0] == "#" ? 1 : 0) == layout_.header.size();
    if (names_are_comment_ && has_blank_ && fits) other_names_ = record.line();
  } else if (has_new_comment_ && !may_repeat_) {
    fail(record, "a second table",
         text("--header ", record.line(),
              " for the second; a --last-row beyond this line joins the two"));
  }
}

void TableBreaks::add_row(const Records& record, std::vector<LineWarning>& warnings) {
  if (other_names_ + 1 == record.line() && last_row_ > 0 && !std::exchange(has_warned_, true)) {
    warnings.push_back({other_names_, text("this comment may name the columns of a second table, "
                                           "which was joined to the first; --last-row ",
                                           last_row_, " reads only the first")});
  }
  last_row_ = record.line();
  has_gap_ = has_blank_ = has_new_comment_ = false;
}

void TableBreaks::explain(const Records& record, const char* cause) const {
  if (last_row_ == 0 && layout_.header_line == 0 && layout_.fits(record)) {
    throw SettingError(
        static_cast<int>(record.line()),
        text(cause, "; if this line names the columns, give --header ", record.line()));
  }
  if (last_row_ > 0 && (has_gap_ || record.skipped() > 0) &&
      std::ranges::none_of(record.cells(), is_number)) {
    fail(record, "a second table or a footer",
         "--header with the line of its names for the second");
  }
}

void TableBreaks::fail(const Records& record, const std::string& what,
                       const std::string& second) const {
  throw SettingError(
      static_cast<int>(record.line()),
      text(what, " starts here: give --last-row ", last_row_, " for the first table, or ", second));
}

}  // namespace knode::io::detail
