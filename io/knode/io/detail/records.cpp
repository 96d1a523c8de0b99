#include <knode/io/detail/records.hpp>

#include <algorithm>
#include <array>

namespace knode::io::detail {
namespace {

std::string_view trimmed(std::string_view cell) {
  constexpr std::string_view no_break = "\u00A0", blanks = " \t\r\n";
  for (std::size_t before = 0; before != cell.size() && !cell.empty();) {
    before = cell.size();
    cell.remove_prefix(cell.starts_with(no_break) ? 2 : blanks.find(cell[0]) < 4 ? 1 : 0);
    if (cell.empty()) break;
    cell.remove_suffix(cell.ends_with(no_break) ? 2 : blanks.find(cell.back()) < 4 ? 1 : 0);
  }
  return cell;
}

bool starts_comment(std::string_view text) {
  constexpr std::array errors{"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                              "#NUM!", "#NAME?",  "#NULL!",  "#SPILL!"};
  return text.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return text.starts_with(error); });
}

}  // namespace

bool Records::next() {
  for (skipped_ = 0; at_ < text_.size(); ++skipped_) {
    read_record();
    if (cells_.size() == 1 && quoted_ == 1) return true;  // "" is a lone column's missing value
    if (!flaw_.empty() || !std::ranges::all_of(cells_, &std::string_view::empty)) return true;
  }
  return false;
}

bool Records::is_blank(std::size_t at) const {
  if (at >= text_.size()) return false;
  return text_[at] == ' ' || text_[at] == '\r' || (text_[at] == '\t' && separator_ != '\t');
}

bool Records::ends_cell(std::size_t at) const {
  return at >= text_.size() || text_[at] == '\n' ||
         (separator_ == ' ' ? is_blank(at) : text_[at] == separator_);
}

void Records::read_record() {
  cells_.clear();
  unquoted_.clear();
  flaw_ = {};
  quoted_ = 0;
  line_ = next_line_;
  while (is_blank(at_)) ++at_;
  looks_like_comment_ = starts_comment(text_.substr(at_));
  const std::size_t limit =
      looks_like_comment_ ? std::min(text_.find('\n', at_), text_.size()) : text_.size();
  while (true) {
    const std::string_view cell = read_cell(limit);
    if (cells_.size() < most_cells) {
      cells_.push_back(trimmed(cell));
    } else {
      flaw_ = "it has more than 65536 cells";
    }
    while (is_blank(at_)) ++at_;
    if (at_ == text_.size() || text_[at_] == '\n') break;
    if (separator_ != ' ') ++at_;
    while (is_blank(at_)) ++at_;
  }
  if (at_ < text_.size()) ++at_;
  ++next_line_;
}

// A quote that does not close at the end of a cell is left as it stands.
std::string_view Records::read_cell(std::size_t limit) {
  const std::size_t start = at_;
  if (text_.substr(start).starts_with('"')) {
    const std::string_view within = text_.substr(0, limit);
    std::size_t close = within.find('"', start + 1);
    bool has_doubled = false;
    for (; close != std::string::npos && within.substr(close + 1).starts_with('"');
         has_doubled = true) {
      close = within.find('"', close + 2);
    }
    std::size_t after = close + 1;
    while (separator_ != ' ' && is_blank(after)) ++after;
    if (close != std::string::npos && ends_cell(after)) {
      const std::string_view content = text_.substr(start + 1, close - start - 1);
      next_line_ += std::ranges::count(content, '\n');
      at_ = after;
      ++quoted_;
      if (!has_doubled) return content;
      std::string& cell = unquoted_.emplace_back();
      for (std::size_t k = 0; k < content.size(); k += content[k] == '"' ? 2 : 1)
        cell += content[k];
      return cell;
    }
    if (close == std::string::npos) flaw_ = "a quote is not closed";
  }
  while (!ends_cell(at_)) ++at_;
  return text_.substr(start, at_ - start);
}

}  // namespace knode::io::detail
