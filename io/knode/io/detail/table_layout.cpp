#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/table_layout.hpp>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace knode::io::detail {
namespace {

using knode::detail::text;
using Cells = std::vector<std::string_view>;

/// The number of records from which the separator and the width are detected. The titles above a
/// table can take up as many records.
constexpr Index sample = 1000;

bool is_word(std::string_view cell, std::initializer_list<std::string_view> words) {
  const auto same = [](unsigned char a, char b) { return std::tolower(a) == b; };
  return std::ranges::any_of(words,
                             [&](auto word) { return std::ranges::equal(cell, word, same); });
}

bool has_digit(std::string_view cell) { return cell.find_first_of("0123456789") != cell.npos; }

// Returns true for a number that cannot be a column's name, as `true` and `inf` can.
bool is_numeral(std::string_view cell) { return has_digit(cell) && is_number(cell); }

bool is_boolean(std::string_view cell) { return read_boolean(cell).has_value(); }

// Returns true for marks such as "-" and "?", which people write for a missing number. They are not
// names, and are too unclear to be read as NaN.
bool is_placeholder(std::string_view cell) {
  return cell.find_first_not_of("-?.*/_") == cell.npos || cell == "\u2013" || cell == "\u2014";
}

Index count_numbers(const Cells& cells) { return std::ranges::count_if(cells, is_number); }

[[noreturn]] void fail(Index line, const std::string& message) {
  throw SettingError(static_cast<int>(line), message);
}

// Statistics of a text when it is split at one separator. They describe the records that hold
// numbers and have the most common width.
struct SplitStatistics {
  std::size_t width = 0;
  Index numbers = 0;
  bool has_only_numbers = false;
  bool is_named = false;     ///< a line of names of that width precedes the first record
  bool is_majority = false;  ///< these records are at least half of all records

  SplitStatistics(std::string_view content, char separator, Index first_line) {
    struct Tally {
      Index records = 0, numbers = 0, cells = 0, last = 0;
      bool is_named = false;
    };
    std::map<std::size_t, Tally> widths;
    Index seen = 0;
    std::size_t width_above = 0;
    for (Records records(content, separator); seen < sample && records.next();) {
      const Cells& cells = records.cells();
      const Index here = count_numbers(cells);
      const bool follows_names =
          std::exchange(width_above, here == 0 ? cells.size() : 0) == cells.size();
      if (records.line() < first_line || records.looks_like_comment()) continue;
      if (records.line() == 1 && content.starts_with("sep=")) continue;
      if (++seen == 1) width = cells.size();
      if (here == 0) continue;
      Tally& tally = widths[cells.size()];
      if (tally.records++ == 0) tally.is_named = follows_names;
      tally.numbers += here;
      tally.cells += std::ranges::count_if(cells, std::not_fn(is_missing));
      tally.last = seen;
    }
    if (widths.empty()) return;
    const auto weight = [](const auto& entry) {
      return std::pair(entry.second.records, entry.second.last);
    };
    const auto& [usual, tally] = *std::ranges::max_element(widths, {}, weight);
    width = usual;
    numbers = tally.numbers;
    has_only_numbers = tally.numbers == tally.cells;
    is_named = tally.is_named;
    is_majority = 2 * tally.records >= seen;
  }
};

// Returns the separator that fits best. Commas and blanks also occur inside cells, so they are
// tried last and lose a tie.
char find_separator(std::string_view content, Index first_line) {
  if (content.starts_with("sep=") && content.size() > 4) return content[4];  // as Excel has it
  char best = ',';
  std::tuple<bool, bool, bool, Index> highest{false, false, false, -1};
  for (const char separator : {'\t', ';', '|', '*', ',', ' '}) {
    const SplitStatistics statistics(content, separator, first_line);
    const bool is_plain = statistics.is_majority && separator != ',' && separator != ' ';
    const std::tuple rank{statistics.has_only_numbers, statistics.is_named, is_plain,
                          statistics.is_named || is_plain ? 0 : statistics.numbers};
    if (statistics.width > 1 && rank > highest) {
      best = separator;
      highest = rank;
    }
  }
  const bool is_one_column = !std::get<0>(highest) &&
                             SplitStatistics(content, '\0', first_line).has_only_numbers &&
                             SplitStatistics(content, ',', first_line).width == 1;
  return is_one_column ? ',' : best;
}

// Counts of the kinds of cells at the top of a column.
struct ColumnTally {
  Index seen = 0, numbers = 0, numerals = 0;
};

// Counts the cells of the records that hold a number. Records that start with '#' count only if
// there are no others, in which case the first column holds labels such as #12.
std::vector<ColumnTally> tally_columns(std::string_view content, char separator, std::size_t width,
                                       Index first_line, bool with_hash = false) {
  std::vector<ColumnTally> tallies(width);
  for (Records records(content, separator); records.next();) {
    const Cells& cells = records.cells();
    if (records.line() < first_line || records.looks_like_comment() != with_hash ||
        cells.size() < width || std::ranges::none_of(cells, is_number)) {
      continue;
    }
    for (std::size_t k = 0; k < width; ++k) {
      if (tallies[k].seen == sample || is_missing(cells[k])) continue;
      ++tallies[k].seen;
      tallies[k].numbers += is_number(cells[k]) ? 1 : 0;
      tallies[k].numerals += is_numeral(cells[k]) ? 1 : 0;
    }
    if (std::ranges::min(tallies, {}, &ColumnTally::seen).seen == sample) break;
  }
  if (!with_hash && separator != ' ' && std::ranges::max(tallies, {}, &ColumnTally::seen).seen == 0)
    return tally_columns(content, separator, width, first_line, true);
  return tallies;
}

// Returns the line of the header if the table holds texts and no number at all. Nothing tells a
// title from a header in such a table, so the header is the first line that is not a comment.
std::optional<Index> header_of_texts(std::string_view content, const TableOptions& options,
                                     char separator) {
  std::optional<Index> header = options.header;
  bool has_text = false;
  for (Records records(content, separator); records.next();) {
    const Index line = records.line();
    if (records.looks_like_comment() || (line == 1 && content.starts_with("sep="))) continue;
    if (line < options.first_row.value_or(header ? *header + 1 : line + 1)) {
      if (!options.header) header = line;
    } else if (std::ranges::any_of(records.cells(), is_number)) {
      return std::nullopt;
    } else {
      has_text |= !std::ranges::all_of(records.cells(), is_missing);
    }
  }
  return has_text ? std::optional(header.value_or(0)) : std::nullopt;
}

bool is_valid_row(const TableLayout& layout, const Records& record) {
  if (!layout.fits(record)) return false;
  bool has_number = false;
  for (std::size_t k = 0; k < layout.is_numeric.size(); ++k) {
    if (!layout.is_numeric[k] || is_missing(record.cells()[k])) continue;
    if (!is_number(record.cells()[k])) return false;
    has_number = true;
  }
  return has_number || std::ranges::all_of(record.cells(), is_missing);
}

std::vector<std::string> names_of(const Records& record, const TableLayout& layout) {
  const std::size_t width = layout.is_numeric.size();
  std::vector<std::string> names(record.cells().begin(), record.cells().end());
  if (record.looks_like_comment()) {  // as NumPy writes them
    names[0].erase(0, names[0].find_first_not_of("# "));
    if (names[0].empty() && layout.separator == ' ') names.erase(names.begin());
  }
  while (names.size() > width && names.back().empty()) names.pop_back();
  // R leaves out the name of its rows' labels.
  const bool is_quoted = record.quoted() == names.size();
  if (names.size() + 1 == width && (is_quoted || !layout.is_numeric[0]) &&
      (width > 2 || (is_quoted && layout.separator != ','))) {
    names.insert(names.begin(), "");
  }
  return names;
}

// Returns true if these cells, which hold no number, can be the header. A row whose numbers are all
// missing holds no number either, and must not be mistaken for the header.
bool can_be_names(const std::vector<std::string>& names, const TableLayout& layout) {
  if (names.size() != layout.is_numeric.size() ||
      2 * std::ranges::count(names, "") > std::ssize(names))
    return false;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (layout.is_numeric[k] && !is_missing(names[k]) && !is_placeholder(names[k])) return true;
  }
  return std::ranges::count(layout.is_numeric, true) == 0;
}

// Returns true if a line of numbers looks like a header: its first cell is empty or all its cells
// are quoted, and the next record differs in that. Advances to the next record.
bool differs_from_next(Records& record) {
  const bool has_corner = record.cells().size() > 1 && record.cells()[0].empty();
  const bool is_quoted = record.quoted() == record.cells().size();
  return record.next() && ((has_corner && !record.cells()[0].empty()) ||
                           (is_quoted && record.quoted() < record.cells().size()));
}

// Returns true for pandas's default header, which is an empty cell for the index and then 0, 1, ...
bool is_pandas_default_header(const Cells& cells) {
  for (std::size_t k = 1; k < cells.size(); ++k) {
    if (cells[k] != std::to_string(k - 1)) return false;
  }
  return cells.size() > 1 && cells[0].empty();
}

// Returns true if a line has no digits, and a word such as `true` above a column of numerals.
bool has_words_above_numerals(const Cells& cells, const std::vector<ColumnTally>& tallies) {
  if (std::ranges::any_of(cells, is_numeral)) return false;
  for (std::size_t k = 0; k < std::min(cells.size(), tallies.size()); ++k) {
    if (tallies[k].numerals > 0 && is_number(cells[k])) return true;
  }
  return false;
}

// Finds the header, which is the last line of names above the first valid row.
void find_header(std::string_view content, const TableOptions& options,
                 const std::vector<ColumnTally>& tallies, TableLayout& layout) {
  const std::size_t width = layout.is_numeric.size();
  const bool has_texts = std::ranges::count(layout.is_numeric, false) > 0;
  Index header = 0, other_header = 0, first_with_number = 0, first_valid = 0, above = 0;
  bool is_comment = false;
  for (Records records(content, layout.separator); records.next();) {
    const Index line = records.line();
    if (line == 1 && content.starts_with("sep=")) continue;
    const bool is_default_header = above == 0 && is_pandas_default_header(records.cells());
    // Such words are names unless the names have come already. An `inf` may also be a first value.
    const bool has_words =
        (header == 0 || is_comment) && has_words_above_numerals(records.cells(), tallies);
    const bool is_named_by_words = has_words && (!is_valid_row(layout, records) ||
                                                 std::ranges::any_of(records.cells(), is_boolean));
    if (options.first_row ? line >= *options.first_row
                          : !records.looks_like_comment() && !is_default_header &&
                                !is_named_by_words && is_valid_row(layout, records)) {
      first_valid = line;
      if (header == 0 && !options.first_row && (has_words || differs_from_next(records))) {
        fail(line, text("this line may be names or numbers: give --header ", line,
                        ", or --first-row ", line));
      }
      break;
    }
    std::vector<std::string> names = names_of(records, layout);
    const bool has_number =
        !is_default_header && !is_named_by_words && std::ranges::any_of(names, is_number);
    if (!records.looks_like_comment()) above = line;
    if (has_number && !records.looks_like_comment() && first_with_number == 0)
      first_with_number = line;
    if (has_number || !can_be_names(names, layout) ||
        (records.looks_like_comment() && header > 0 && !is_comment)) {
      continue;
    }
    const auto unnamed = [](const auto& all) { return std::ranges::count(all, ""); };
    // Beside a column of texts, a row with a faulty number looks like names wherever it stands.
    const bool is_ambiguous = header > 0 && (header + 1 == line || (has_texts && !is_comment)) &&
                              is_comment == records.looks_like_comment() &&
                              unnamed(layout.header) <= unnamed(names);
    other_header = is_ambiguous ? header : 0;
    header = line;
    is_comment = records.looks_like_comment();
    layout.header = std::move(names);
  }
  if (other_header > 0) {
    fail(other_header,
         text("this line or ", header == other_header + 1 ? "the next" : text("line ", header),
              " may name the columns: give --header LINE, and "
              "--first-row LINE if the data does not follow it"));
  }
  if (header == 0 && above > 0 && first_with_number == 0 && !options.first_row &&
      above + 1 == first_valid) {
    fail(above, text("this line does not name the ", width, " columns below it: give --separator, ",
                     "--decimal, --header LINE or --first-row LINE"));
  }
  layout.header_line = header;
  layout.first_row = options.first_row.value_or(header > 0              ? header + 1
                                                : first_with_number > 0 ? first_with_number
                                                                        : first_valid);
}

void take_header(std::string_view content, Index line, TableLayout& layout) {
  for (Records records(content, layout.separator); records.next() && records.line() <= line;) {
    if (records.line() < line) continue;
    layout.header = names_of(records, layout);
    layout.header_line = line;
    const std::size_t width = layout.is_numeric.size();
    if (layout.header.size() != width)
      fail(line, text("it has ", layout.header.size(), " names for ", width, " columns"));
    return;
  }
  fail(line, "--header names this line, but no record starts in it");
}

// Returns true if every line looks like 1,5 and there is no header with two names.
bool may_be_decimal_commas(std::string_view content, const TableLayout& layout) {
  if (layout.separator != ',' || layout.is_numeric.size() != 2 || !layout.header.empty())
    return false;
  for (Records records(content, '\0'); records.next();) {
    if (records.line() >= layout.first_row && !records.looks_like_comment() &&
        !read_number(records.cells()[0], {','})) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_number(std::string_view cell) {
  return !is_missing(cell) &&
         (read_number(cell, {'.', true}) || read_number(cell, {',', true}) || read_boolean(cell));
}

bool is_missing(std::string_view cell) {
  return cell.empty() ||
         is_word(cell, {"nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"});
}

std::optional<int> read_boolean(std::string_view cell) {
  if (!is_word(cell, {"true", "false"})) return std::nullopt;
  return cell.size() == 4 ? 1 : 0;
}

bool TableLayout::fits(const Records& record) const {
  const Cells& cells = record.cells();
  return cells.size() >= is_numeric.size() &&
         std::all_of(cells.begin() + std::ssize(is_numeric), cells.end(),
                     [](std::string_view cell) { return cell.empty(); });
}

bool TableLayout::is_row(const Records& record) const {
  if (record.line() < first_row) return false;
  if (record.looks_like_comment()) {
    const std::string_view first = record.cells()[0];
    const bool is_label = !is_numeric[0] && first.size() > 1 && first[1] != ' ' && fits(record);
    return separator != ' ' && (is_label || is_valid_row(*this, record));
  }
  return !repeats_names(record);
}

bool TableLayout::repeats_names(const Records& record) const {
  if (header_line == 0 || (record.cells().size() == 1 && !is_numeric[0])) return false;
  if (record.looks_like_comment()) return names_of(record, *this) == header;
  return std::ranges::equal(record.cells(), header) &&
         (!is_valid_row(*this, record) || std::ranges::none_of(header, is_numeral));
}

TableLayout find_layout(std::string_view content, const TableOptions& options) {
  const Index first_line = options.first_row.value_or(options.header.value_or(0) + 1);
  TableLayout layout;
  layout.separator = options.separator ? *options.separator : find_separator(content, first_line);
  if (!options.separator && options.decimal == ',' && layout.separator == ',' &&
      content.find('"') == std::string::npos) {
    layout.separator = ';';
  }
  const SplitStatistics statistics(content, layout.separator, first_line);
  if (statistics.width == 0) fail(first_line, "the table is empty");
  const std::vector<ColumnTally> tallies =
      tally_columns(content, layout.separator, statistics.width, first_line);
  const bool has_numbers = std::ranges::max(tallies, {}, &ColumnTally::seen).seen > 0;
  const std::optional<Index> of_texts =
      has_numbers ? std::nullopt : header_of_texts(content, options, layout.separator);
  for (const ColumnTally& tally : tallies)
    layout.is_numeric.push_back(!of_texts && 2 * tally.numbers >= tally.seen);
  if (const std::optional<Index> header = of_texts ? of_texts : options.header) {
    if (*header > 0) take_header(content, *header, layout);
    layout.first_row = options.first_row.value_or(*header + 1);
  } else {
    find_header(content, options, tallies, layout);
  }
  if (!options.separator && !options.decimal && may_be_decimal_commas(content, layout)) {
    fail(layout.first_row,
         "its commas may be decimal or between two columns: give --decimal , or --separator ,");
  }
  layout.header.resize(statistics.width);
  return layout;
}

}  // namespace knode::io::detail
