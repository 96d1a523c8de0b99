#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/table_layout.hpp>

#include <algorithm>
#include <map>

namespace knode::io::detail {
namespace {

using knode::detail::text;
using Cells = std::vector<std::string_view>;

/// The separator and the width are judged by so many records, and titles can take as many.
constexpr Index sample = 1000;

bool is_word(std::string_view cell, std::initializer_list<std::string_view> words) {
  const auto same = [](unsigned char a, char b) { return std::tolower(a) == b; };
  return std::ranges::any_of(words,
                             [&](auto word) { return std::ranges::equal(cell, word, same); });
}

// With either decimal mark.
bool is_number(std::string_view cell) {
  return !is_missing(cell) &&
         (read_number(cell, {'.', true}) || read_number(cell, {',', true}) || read_truth(cell));
}

Index count_numbers(const Cells& cells) { return std::ranges::count_if(cells, is_number); }

[[noreturn]] void fail(Index line, const std::string& message) {
  throw SettingError(static_cast<int>(line), message);
}

// The usual width of the records with numbers, and the share of numbers in those that have it.
struct Survey {
  std::size_t width = 0;
  double share = 0;

  Survey(std::string_view content, char separator, Index first_line) {
    struct Tally {
      Index records = 0, numbers = 0, cells = 0, last = 0;
    };
    std::map<std::size_t, Tally> widths;
    Records records(content, separator);
    Index numbers = 0, seen = 0;
    while (seen < sample && records.next()) {
      if (records.line() < first_line) continue;
      if (!records.is_marked()) ++seen;
      const Index here = count_numbers(records.cells());
      if (width == 0 && !records.is_marked()) width = records.cells().size();
      if (here == 0 || records.is_marked()) continue;
      Tally& tally = widths[records.cells().size()];
      tally = {tally.records + 1, tally.numbers + here,
               tally.cells + std::ranges::count_if(records.cells(), std::not_fn(is_missing)), seen};
      numbers += here;
    }
    if (numbers == 0) return;
    const auto weight = [](const auto& entry) {
      return std::pair(entry.second.records, entry.second.last);
    };
    const auto& [usual, tally] = *std::ranges::max_element(widths, {}, weight);
    width = usual;
    share = static_cast<double>(tally.numbers) / static_cast<double>(tally.cells);
  }
};

// The one that gives the most numbers. A single column must be all numbers to win.
char find_separator(std::string_view content, Index first_line) {
  if (content.starts_with("sep=") && content.size() > 4) return content[4];  // as Excel has it
  char best = ',';
  double most = -1;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const Survey survey(content, separator, first_line);
    if (survey.width > 1 && survey.share > most) {
      best = separator;
      most = survey.share;
    }
  }
  const Survey whole(content, '\0', first_line);
  return whole.share == 1 && most < 1 && Survey(content, ',', first_line).width == 1 ? ',' : best;
}

// By the majority of each column's cells, in the records that hold a number.
std::vector<bool> numeric_columns(std::string_view content, char separator, std::size_t width,
                                  Index first_line) {
  std::vector<Index> lead(width), seen(width);
  for (Records records(content, separator); records.next();) {
    const Cells& cells = records.cells();
    if (records.line() < first_line || records.is_marked() || cells.size() < width ||
        std::ranges::none_of(cells, is_number)) {
      continue;
    }
    for (std::size_t k = 0; k < width; ++k) {
      if (seen[k] == sample || is_missing(cells[k])) continue;
      ++seen[k];
      lead[k] += is_number(cells[k]) ? 1 : -1;
    }
    if (*std::ranges::min_element(seen) == sample) break;
  }
  std::vector<bool> is_numeric(width);
  for (std::size_t k = 0; k < width; ++k) is_numeric[k] = lead[k] >= 0;
  return is_numeric;
}

bool is_sound(const TableLayout& layout, const Records& record) {
  if (!layout.fits(record)) return false;
  bool has_number = false;
  for (std::size_t k = 0; k < layout.is_numeric.size(); ++k) {
    if (!layout.is_numeric[k] || is_missing(record.cells()[k])) continue;
    if (!is_number(record.cells()[k])) return false;
    has_number = true;
  }
  return has_number || std::ranges::all_of(record.cells(), is_missing);
}

// Without the '#' that NumPy puts before them.
std::vector<std::string> names_of(const Records& record, char separator) {
  std::vector<std::string> names(record.cells().begin(), record.cells().end());
  if (!record.is_marked()) return names;
  names[0].erase(0, names[0].find_first_not_of("# "));
  if (names[0].empty() && separator == ' ') names.erase(names.begin());
  return names;
}

// pandas names columns by their numbers, behind an index without a name.
bool counts_columns(const Cells& cells) {
  for (std::size_t k = 1; k < cells.size(); ++k) {
    if (cells[k] != std::to_string(k - 1)) return false;
  }
  return cells.size() > 1 && cells[0].empty();
}

// The header is the last line of names above the first sound row.
void find_header(std::string_view content, const TableOptions& options, TableLayout& layout) {
  const std::size_t width = layout.is_numeric.size();
  Index header = 0, rival = 0, first_with_number = 0, first_sound = 0, above = 0;
  bool is_comment = false;
  for (Records records(content, layout.separator); records.next();) {
    const Index line = records.line();
    if (line == 1 && content.starts_with("sep=")) continue;
    const bool is_counting = above == 0 && counts_columns(records.cells());
    if (options.first_row ? line >= *options.first_row
                          : !records.is_marked() && !is_counting && is_sound(layout, records)) {
      first_sound = line;
      break;
    }
    std::vector<std::string> names = names_of(records, layout.separator);
    while (names.size() > width && names.back().empty()) names.pop_back();
    const auto filled = static_cast<std::size_t>(
        std::ranges::count_if(names, [](const auto& name) { return !name.empty(); }));
    const bool has_number = !is_counting && std::ranges::any_of(names, is_number);
    if (!records.is_marked()) above = line;
    if (has_number && !records.is_marked() && first_with_number == 0) first_with_number = line;
    // R leaves out the name of its rows' labels.
    if (names.size() + 1 == width && width > 2 && !layout.is_numeric[0])
      names.insert(names.begin(), "");
    if (has_number || names.size() != width || 2 * filled < width ||
        (records.is_marked() && header > 0 && !is_comment)) {
      continue;
    }
    const auto unnamed = [](const auto& all) { return std::ranges::count(all, ""); };
    const bool vies =
        header > 0 && header + 1 == line && !is_comment && unnamed(layout.header) <= unnamed(names);
    rival = vies ? header : 0;
    header = line;
    is_comment = records.is_marked();
    layout.header = std::move(names);
  }
  if (rival > 0) {
    fail(rival, text("this line or the next may name the columns: give --header LINE, and "
                     "--first-row LINE if the data does not follow it"));
  }
  if (header == 0 && above > 0 && first_with_number == 0 && !options.first_row &&
      above + 1 == first_sound) {
    fail(above, text("this line does not name the ", width, " columns below it: give --separator, ",
                     "--decimal, or --header 0 with --first-row ", first_sound));
  }
  layout.first_row = options.first_row.value_or(header > 0              ? header + 1
                                                : first_with_number > 0 ? first_with_number
                                                                        : first_sound);
}

void take_header(std::string_view content, Index line, TableLayout& layout) {
  for (Records records(content, layout.separator); records.next() && records.line() <= line;) {
    if (records.line() < line) continue;
    layout.header = names_of(records, layout.separator);
    const std::size_t width = layout.is_numeric.size();
    while (layout.header.size() > width && layout.header.back().empty()) layout.header.pop_back();
    if (layout.header.size() != width)
      fail(line, text("it has ", layout.header.size(), " names for ", width, " columns"));
    return;
  }
  fail(line, "--header names this line, but no record starts in it");
}

// Such as 1,5 in every line, without a header of two names.
bool may_be_decimal_commas(std::string_view content, const TableLayout& layout) {
  if (layout.separator != ',' || layout.is_numeric.size() != 2 || !layout.header.empty())
    return false;
  for (Records records(content, '\0'); records.next();) {
    if (records.line() >= layout.first_row && !records.is_marked() &&
        !read_number(records.cells()[0], {','})) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.empty() ||
         is_word(cell, {"nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"});
}

std::optional<int> read_truth(std::string_view cell) {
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
  if (record.is_marked()) return is_sound(*this, record) && separator != ' ';
  return is_sound(*this, record) || !std::ranges::equal(record.cells(), header);
}

TableLayout find_layout(std::string_view content, const TableOptions& options) {
  const Index first_line = options.first_row.value_or(options.header.value_or(0) + 1);
  TableLayout layout;
  layout.separator = options.separator ? *options.separator : find_separator(content, first_line);
  if (!options.separator && options.decimal == ',' && layout.separator == ',' &&
      content.find('"') == std::string::npos) {
    layout.separator = ';';
  }
  const Survey survey(content, layout.separator, first_line);
  if (survey.width == 0) fail(first_line, "the table is empty");
  layout.is_numeric = numeric_columns(content, layout.separator, survey.width, first_line);
  if (options.header) {
    if (*options.header > 0) take_header(content, *options.header, layout);
    layout.first_row = first_line;
  } else {
    find_header(content, options, layout);
  }
  if (!options.separator && !options.decimal && may_be_decimal_commas(content, layout)) {
    fail(layout.first_row,
         "its commas may be decimal or between two columns: give --decimal , or --separator ,");
  }
  layout.header.resize(survey.width);
  return layout;
}

}  // namespace knode::io::detail
