#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/table_column.hpp>
#include <knode/io/detail/table_layout.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace knode::io::detail {
namespace {

using knode::detail::is_rounded_integer;
using knode::detail::text;
using Integers = std::vector<Index>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;

constexpr const char* as_text = "--text-column keeps a column as text";

}  // namespace

std::string quoted_cell(std::string_view cell) {
  std::size_t end = std::min({cell.size(), cell.find_first_of("\r\n"), std::size_t{40}});
  while (end > 0 && end < cell.size() && (cell[end] & 0xC0) == 0x80) --end;
  return text("'", cell.substr(0, end), end < cell.size() ? "...'" : "'");
}

void ColumnReader::SuspectCell::note(Index at, std::string_view text) {
  if (line == 0) *this = {at, std::string(text)};
}

ColumnReader::ColumnReader(std::string name, bool is_numeric) : column_{std::move(name)} {
  if (!is_numeric) column_.values = Texts();
}

void ColumnReader::add(std::string_view cell, Index line, NumberStyle style) {
  if (auto* texts = std::get_if<Texts>(&column_.values)) {
    texts->emplace_back(cell);
  } else if (!add_integer(cell, line)) {
    add_real(cell, line, style);
  }
}

// A column holds integers until the first cell that is not an integer. Returns false from then on.
bool ColumnReader::add_integer(std::string_view cell, Index line) {
  auto* integers = std::get_if<Integers>(&column_.values);
  if (!integers) return false;
  const std::optional<int> boolean = read_boolean(cell);
  const std::string_view digits = cell.substr(cell.starts_with('+') && cell.find('-') > 1 ? 1 : 0);
  Index value = boolean.value_or(0);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (!boolean && (error != std::errc{} || end != digits.end())) {
    column_.values = Reals(integers->begin(), integers->end());
    return false;
  }
  if (rounded_.line == 0 && is_rounded_integer(cell)) rounded_.note(line, cell);
  integers->push_back(value);
  return true;
}

void ColumnReader::add_real(std::string_view cell, Index line, NumberStyle style) {
  auto& reals = std::get<Reals>(column_.values);
  if (is_missing(cell)) {
    ++column_.missing;
    return reals.push_back(knode::detail::not_a_number);
  }
  const std::optional<int> boolean = read_boolean(cell);
  if (boolean) return reals.push_back(*boolean);
  const std::optional<double> number = read_number(cell, style);
  if (!number && read_number(cell, {style.decimal == '.' ? ',' : '.', true})) {
    fail(line, cell,
         text("does not go with the decimal mark '", style.decimal,
              "'; if it has thousands, give --decimal ", style.decimal));
  }
  if (!number) fail(line, cell, text("is not a number; ", as_text));
  reals.push_back(*number);

  has_exponent_ = has_exponent_ || cell.find_first_of("eEdDqQ") != cell.npos;
  has_fraction_ = has_fraction_ || (std::isfinite(*number) && *number != std::floor(*number));
  if (may_be_range(cell)) range_.note(line, cell);
  if (std::abs(*number) >= 0x1p53 && rounded_.line == 0 &&
      cell.find_first_of(text(style.decimal, "eEdDqQ")) == cell.npos) {
    std::string digits(cell);
    std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
    if (is_rounded_integer(digits)) rounded_.note(line, cell);
  }
}

Table::Column ColumnReader::finish(std::vector<LineWarning>& warnings) {
  if (range_.line > 0 && !has_exponent_) {
    fail(range_.line, range_.cell,
         text("may be a range, or a number whose exponent lacks its letter: give --text-column ",
              column_.name, ", or write the E"));
  }
  if (rounded_.line > 0 && std::holds_alternative<Reals>(column_.values)) {
    const std::string cause =
        text("only a column of 64-bit integers without a missing one is kept exactly; ", as_text);
    // Among integers, a number of up to this length is probably an identifier, which must not be
    // rounded. Otherwise it is more likely a measurement.
    constexpr std::size_t longest_identifier = 20;
    if (!has_fraction_ && !has_exponent_ && rounded_.cell.size() <= longest_identifier)
      fail(rounded_.line, rounded_.cell, "would be rounded, since " + cause);
    warnings.push_back({rounded_.line, about(rounded_.cell) + " is rounded, since " + cause});
  }
  return std::move(column_);
}

std::string ColumnReader::about(std::string_view cell) const {
  return text("column ", quoted_cell(column_.name), ": ", quoted_cell(cell));
}

void ColumnReader::fail(Index line, std::string_view cell, const std::string& message) const {
  throw SettingError(static_cast<int>(line), about(cell) + " " + message);
}

}  // namespace knode::io::detail
