#pragma once

#include <knode/core/shape.hpp>
#include <knode/io/detail/number_text.hpp>

#include <algorithm>
#include <string>

namespace knode::io::detail {

/// Splits the text of a field map into words, and skips comments, which start with '#'.
class Words {
 public:
  explicit Words(std::string_view content) : rest_(content) { advance(); }

  bool at_end() const { return word_.empty(); }
  std::string word() const { return std::string(word_.substr(0, 64)); }
  /// Returns the line of the current word. At the end of the text, that is the last word's line.
  Index line() const { return line_; }

  void advance() {
    constexpr std::string_view between = " \t\v\f\r\n;|\",#";
    while (!rest_.empty() && between.find(rest_[0]) != npos) {
      if (rest_[0] == '\n') ++next_line_;
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    }
    std::size_t end = std::min(rest_.find_first_of(between), rest_.size());
    if (line_ != next_line_ && end > 0) commas_separate_ = commas_separate(rest_);
    if (!commas_separate_ && rest_.substr(end).starts_with(','))
      end = std::min(rest_.find_first_of(between, end + 1), rest_.size());
    word_ = rest_.substr(0, end);
    rest_.remove_prefix(end);
    if (end > 0) line_ = next_line_;
  }

  void skip_line() {
    for (const Index line = line_; !at_end() && line_ == line;) advance();
  }

  std::optional<double> number() const {
    return read_number(word_, {word_.find(',') == npos ? '.' : ','});
  }
  /// Returns the word's decimal mark, or 0 if it has none.
  char mark() const { return word_.find(',') != npos ? ',' : word_.find('.') != npos ? '.' : '\0'; }

 private:
  static constexpr auto npos = std::string::npos;

  // Returns true if the commas in this line separate words. They are decimal marks if each of them
  // is the only mark in its number and stands between digits.
  static bool commas_separate(std::string_view rest) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\n#"));
    if (line.find('"') != npos && line.find('.') == npos) return false;
    for (std::size_t at = line.find(','); at != npos; at = line.find(',', at + 1)) {
      const std::size_t next = line.find_first_of(" \t;|,.", at + 1);
      const std::size_t before = line.find_last_of(" \t;|.", at);
      if (!read_number(line.substr(at + 1, 1)) ||
          (next != npos && (line[next] == ',' || line[next] == '.')) ||
          (before != npos && line[before] == '.')) {
        return true;
      }
    }
    return false;
  }

  std::string_view rest_, word_;
  Index line_ = 0, next_line_ = 1;
  bool commas_separate_ = false;
};

}  // namespace knode::io::detail
