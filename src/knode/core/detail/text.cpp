#include <knode/core/detail/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

namespace knode::detail {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// An insertion, a deletion, a replacement and a swap of neighbours each count 1. Case is ignored.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = old[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string digits_of(std::string_view word) {
  std::string digits(word);
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits;
}

}  // namespace

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string join(const std::vector<std::string>& words, std::string_view separator) {
  std::string joined;
  for (const std::string& word : words) {
    if (&word != words.data()) joined += separator;
    joined += word;
  }
  return joined;
}

std::string near_miss(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t longest_compared = 64;
  const std::string* nearest = nullptr;
  std::size_t least = word.size() / 2 + 1;
  for (const std::string& candidate : known) {
    if (std::max(word.size(), candidate.size()) > longest_compared) continue;
    // Different digits mean a different quantity, as in dm2_31 and dm2_21, and not a typing error.
    if (const std::string own = digits_of(word); !own.empty() && own != digits_of(candidate))
      continue;
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest ? "; did you mean '" + *nearest + "'?" : "";
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t most_listed = 20;
  if (std::string near = near_miss(word, known); !near.empty() || known.empty()) return near;
  std::vector<std::string> listed = known;
  if (listed.size() > most_listed) {
    listed.resize(most_listed);
    listed.emplace_back("...");
  }
  return "; the choices are " + join(listed);
}

std::optional<LeadingNumber> leading_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    // from_chars does not say whether the number is too small or too large. A stream gives 0 for
    // the first case, and fails for the second.
    std::istringstream stream(std::string(text.data(), end));
    stream.imbue(std::locale::classic());
    if (!(stream >> value)) return std::nullopt;
  }
  return LeadingNumber{value, static_cast<std::size_t>(end - text.data())};
}

std::optional<double> parse_number(std::string_view word) {
  const double sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  if (word.starts_with('-')) return std::nullopt;
  if (word.size() == 4 && word[0] == '.' && std::isalpha(static_cast<unsigned char>(word[1]))) {
    word.remove_prefix(1);
  }
  const std::optional<LeadingNumber> number = leading_number(word);
  if (!number || number->length != word.size()) return std::nullopt;
  return sign * number->value;
}

bool is_rounded_integer(std::string_view word) {
  constexpr std::size_t always_exact = 15;
  word.remove_prefix(std::min(word.find_first_not_of("+-0"), word.size()));
  if (word.size() <= always_exact || word.find_first_not_of("0123456789") != std::string::npos)
    return false;
  return fmt::format("{:.0f}", parse_number(word).value_or(0)) != word;
}

std::string format_resolved(double value, double step, int usual) {
  const double needed =
      std::floor(std::log10(std::abs(value))) - std::floor(std::log10(std::abs(step))) + 2;
  if (!std::isfinite(needed) || needed <= usual) return fmt::format("{:.{}g}", value, usual);
  constexpr double all = std::numeric_limits<double>::max_digits10;
  // Zeros at the end are among the digits that were asked for, and so are kept.
  std::ostringstream stream;
  stream.imbue(std::locale::classic());
  stream.precision(static_cast<int>(std::min(needed, all)));
  stream << std::showpoint << value;
  std::string shown = stream.str();
  if (shown.ends_with('.')) shown.pop_back();
  return shown;
}

bool is_numeral(std::string_view word) {
  return parse_number(word) && !std::isalpha(static_cast<unsigned char>(word.front()));
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace knode::detail
