#pragma once

#include <knode/core/error.hpp>

#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace knode::detail {

/// Returns the parts, written one after another. Unlike fmt, this is cheap to compile with nvcc.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(12);
  (stream << ... << parts);
  return stream.str();
}

/// Unless the condition holds, throws an InputError whose message is made of the parts.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw InputError(text(parts...));
}

std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

/// Returns the word with its ASCII letters in lower case.
std::string lower_case(std::string_view word);

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

/// Returns a text such as "; did you mean 'mass'?", or an empty one if no known word is similar.
std::string near_miss(std::string_view word, const std::vector<std::string>& known);

/// Returns the end of a message about an unknown word. It suggests the most similar known word, or
/// else lists the known words.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

struct LeadingNumber {
  double value;
  std::size_t length;
};

/// Parses the number at the start of the text, whatever the locale. A number that is too small for
/// a double gives 0, and one that is too large gives no result.
std::optional<LeadingNumber> leading_number(std::string_view text);

/// Parses the whole of `word` as a number, whatever the locale. It also accepts YAML's `.inf`.
std::optional<double> parse_number(std::string_view word);

/// Returns whether the word is an integer that no double equals, such as 9007199254740993.
bool is_rounded_integer(std::string_view word);

/// Formats a value with `usual` significant digits. It uses more digits if they are needed to
/// resolve the first two digits of `step`, which may be the value's error.
std::string format_resolved(double value, double step, int usual);

/// Returns whether the word is a number that cannot also be a name. "12" is one, and "inf" is not.
bool is_numeral(std::string_view word);

/// Returns a text such as "1.5 MiB".
std::string format_bytes(double bytes);

}  // namespace knode::detail
