#pragma once

#include <knode/core/error.hpp>

#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace knode::detail {

/// The parts, written one after another. Unlike fmt, this is cheap to compile under nvcc.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(12);
  (stream << ... << parts);
  return stream.str();
}

/// Throws an InputError made of the parts unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw InputError(text(parts...));
}

std::string join(const std::vector<std::string>& words, std::string_view separator = ", ");

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

/// Such as "; did you mean 'mass'?", or nothing if no known word is near.
std::string near_miss(std::string_view word, const std::vector<std::string>& known);

/// The end of a message about an unknown word: the nearest known one, or else a list of them.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

struct LeadingNumber {
  double value;
  std::size_t length;
};

/// The number that the text starts with, whatever the locale. One that is too small for a double is
/// 0, and one that is too large is none.
std::optional<LeadingNumber> leading_number(std::string_view text);

/// The number that the whole of `word` spells, whatever the locale. YAML's `.inf` is one.
std::optional<double> parse_number(std::string_view word);

/// Whether the word is an integer that no double equals, such as 9007199254740993.
bool is_rounded_integer(std::string_view word);

/// A value with `usual` significant digits, or with as many more as show the first two digits of a
/// step, such as the value's error.
std::string format_resolved(double value, double step, int usual);

/// Whether the word is a number that cannot be taken for a name, as "inf" can.
bool is_numeral(std::string_view word);

/// Such as "1.5 MiB".
std::string format_bytes(double bytes);

}  // namespace knode::detail
