#pragma once

// Numbers as programs and spreadsheets write them into text files.

#include <cstddef>
#include <optional>
#include <string_view>

namespace knode::io::detail {

/// The largest size of a table or a field map in a text file, which is read whole.
inline constexpr std::size_t most_text_bytes = std::size_t{4} << 30;

struct NumberStyle {
  char decimal = '.';
  /// True if the other mark separates thousands even where it occurs once, before three digits, as
  /// in 1,234. It always separates thousands if it occurs twice, or if a decimal mark follows.
  bool grouped = false;
};

/// Parses a number, or returns nothing. It also accepts Fortran's exponents (1.5D3, 1.5-100), a
/// typographic minus, and no-break spaces between thousands.
std::optional<double> read_number(std::string_view word, NumberStyle style = {});

/// Returns true if a word that `read_number` reads as a Fortran number without an exponent's letter
/// could also be a range. 62.5-100 could be a range, but 1.500000-100 could not.
bool may_be_range(std::string_view word);

/// Returns the decimal mark with which the word is a number. Returns 0 if both marks work, as for
/// 12 and 1,234, or if neither does.
char evident_decimal(std::string_view word);

}  // namespace knode::io::detail
