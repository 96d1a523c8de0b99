#include <knode/core/detail/text.hpp>
#include <knode/io/detail/number_text.hpp>

#include <algorithm>
#include <string>

namespace knode::io::detail {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr auto npos = std::string::npos;

// Removes the separators of thousands, as from 1,234,567. Returns false if they are misplaced.
bool ungroup(std::string& word, char mark, NumberStyle style) {
  const std::size_t start = word.find_first_not_of("+-"), first = word.find(mark);
  const std::size_t end = std::min(word.find(style.decimal), word.size());
  if (first <= start || first - start > 3 || word[start] == '0' || end < first ||
      (end - first) % 4 != 0 || (!style.grouped && first + 4 == word.size())) {
    return false;
  }
  for (std::size_t k = start; k < end; ++k) {
    const bool wants_mark = k >= first && (k - first) % 4 == 0;
    if (wants_mark ? word[k] != mark : digits.find(word[k]) == npos) return false;
  }
  if (word.find(mark, end) != npos) return false;
  std::erase(word, mark);
  return true;
}

// Replaces every occurrence of `part`, and returns true if there was one.
bool replace_all(std::string& word, std::string_view part, char by) {
  const std::size_t before = word.size();
  for (std::size_t at = 0; (at = word.find(part)) != npos;) word.replace(at, part.size(), 1, by);
  return word.size() != before;
}

}  // namespace

std::optional<double> read_number(std::string_view word, NumberStyle style) {
  constexpr std::size_t longest = 400;
  const char other = style.decimal == '.' ? ',' : '.';
  if (style.decimal == '.' || word.find('.') == npos) {
    if (const std::optional<double> plain = knode::detail::parse_number(word)) return plain;
  }
  if (word.size() > longest || word.find_first_of(digits) == npos) return std::nullopt;
  std::string spelling(word);
  replace_all(spelling, "\u2212", '-');
  if (word.find(other) == npos) {
    for (const char* space : {"\u00A0", "\u202F"})
      style.grouped |= replace_all(spelling, space, other);
  }
  if (spelling.find(other) != npos && !ungroup(spelling, other, style)) return std::nullopt;
  std::ranges::replace(spelling, style.decimal, '.');
  if (const std::size_t letter = spelling.find_first_of("DdQq"); letter != npos) {
    spelling[letter] = 'e';
  } else if (const std::size_t sign = spelling.find_last_of("+-");
             sign != npos && sign + 4 == spelling.size() && spelling.find('.') < sign &&
             spelling.find_first_of("eE") == npos) {
    spelling.insert(sign, 1, 'e');  // Fortran drops the letter before three digits
  }
  return knode::detail::parse_number(spelling);
}

bool may_be_range(std::string_view word) {
  constexpr std::size_t exponent = 4, least_decimals = 4;
  if (word.size() <= exponent || word[word.size() - exponent] != '-' ||
      word[word.size() - exponent + 1] == '0' || word.find_first_of("eEdDqQ") != npos) {
    return false;
  }
  word.remove_suffix(exponent);
  word.remove_prefix(std::min(word.find_first_not_of("+-"), word.size()));
  const std::size_t mark = word.find_first_of(".,");
  return mark != npos && (mark > 1 || word.size() - mark <= least_decimals);
}

char evident_decimal(std::string_view word) {
  if (word.find_first_of(".,") == npos) return 0;
  const bool point = read_number(word, {'.', true}).has_value();
  return point == read_number(word, {',', true}).has_value() ? '\0' : point ? '.' : ',';
}

}  // namespace knode::io::detail
