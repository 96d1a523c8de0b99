#pragma once

// Numbers as programs and spreadsheets write them into text files.

#include <cstddef>
#include <optional>
#include <string_view>

namespace knode::io::detail {

/// Of a table or a field map in text, which is read whole.
inline constexpr std::size_t most_text_bytes = std::size_t{4} << 30;

struct NumberStyle {
  char decimal = '.';
  /// Whether a lone other mark before three digits, as in 1,234, sets thousands apart. It always
  /// does where there are two, or a decimal mark follows.
  bool grouped = false;
};

/// Also with Fortran's exponents (1.5D3, 1.5-100), a typographic minus, and thousands between
/// no-break spaces.
std::optional<double> read_number(std::string_view word, NumberStyle style = {});

/// Whether a word that `read_number` takes for Fortran's form without a letter may as well be a
/// range, as 62.5-100 may. With a mantissa like that of 1.500000-100, it may not.
bool may_be_range(std::string_view word);

/// The decimal mark without which the word would be no number; 0 if either will do, as for 12 and
/// 1,234, or neither.
char evident_decimal(std::string_view word);

}  // namespace knode::io::detail
