#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/node_header.hpp>
#include <knode/io/detail/units.hpp>

#include <algorithm>
#include <cctype>

namespace knode::io::detail {
namespace {

using knode::detail::text;

constexpr std::array<std::string_view, 6> quantities{"x", "y", "z", "bx", "by", "bz"};
constexpr std::size_t first_field = 3;

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

// In any case, and by its symbol or its full name.
std::optional<double> unit_named(std::string_view word, bool of_field) {
  static const std::map<std::string, std::string> symbols{
      {"metre", "m"},    {"meter", "m"}, {"micron", "um"}, {"\u00B5m", "um"},
      {"\u03BCm", "um"}, {"tesla", "t"}, {"gauss", "g"},   {"kgauss", "kg"}};
  std::string name = lower_case(word);
  if (symbols.contains(name)) name = symbols.at(name);
  for (const auto& [symbol, size] : of_field ? field_units() : length_units()) {
    if (lower_case(symbol) == name) return size;
  }
  return std::nullopt;
}

bool is_unit(std::string_view word) { return unit_named(word, false) || unit_named(word, true); }

// A column's name and its unit. Either may be empty.
struct Label {
  std::string name, unit;
  int line = 0;
};

// Such as "x [mm]", "Bx(T)", "B_x/kG", "x_mm" and "x mm". A unit without a name before it makes a
// label of its own.
std::vector<Label> labels_in(std::string_view line, int number) {
  std::vector<Label> labels;
  for (std::size_t at = 0; (at = line.find_first_not_of(" \t\r,;|\"#%", at)) != line.npos;) {
    const bool is_bracketed = line[at] == '[' || line[at] == '(';
    const std::size_t start = at + (is_bracketed ? 1 : 0);
    const std::size_t end =
        std::min(line.find_first_of(is_bracketed ? "])" : " \t\r,;|\"[(", start), line.size());
    std::string word(line.substr(start, end - start));
    at = end + (is_bracketed ? 1 : 0);
    if (is_bracketed || is_unit(word)) {
      if (labels.empty() || !labels.back().unit.empty()) labels.push_back({.line = number});
      labels.back().unit = word;
      continue;
    }
    Label& label = labels.emplace_back(Label{word, "", number});
    // What follows a slash is a unit, and so is what follows a whole name and an underscore.
    const std::size_t mark = word.find_last_of("_/");
    std::string stem = lower_case(word.substr(0, mark));
    std::erase(stem, '_');
    if (mark != word.npos && std::ranges::count(quantities, stem) > 0)
      label = {stem, word.substr(mark + 1), number};
    label.name = lower_case(label.name);
    std::erase(label.name, '_');
  }
  return labels;
}

bool is_count(const Label& label) {
  return !label.name.empty() && label.name.find_first_not_of("0123456789") == std::string::npos;
}

struct Labels {
  std::vector<Label> columns;
  /// Units that stand by no column's name, as in a title or at the end of Opera's header.
  std::vector<Label> general;
  /// Words of a title that may be units, or may be something else, as in "a 2 T magnet".
  std::vector<Label> possible;
  std::optional<double> nodes;
  int last_line = 1;

  Labels(std::string_view lines, std::size_t width) {
    for (int number = 1; !lines.empty(); ++number) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
      add_line(line, labels_in(line, number), width);
    }
  }

  void add_line(std::string_view line, std::vector<Label> labels, std::size_t width) {
    if (labels.empty()) return;
    last_line = labels[0].line;
    const auto count_of = [&](std::string_view name) {
      return std::ranges::count(labels, name, &Label::name);
    };
    const auto is_named = [&](std::string_view name) { return count_of(name) > 0; };
    if (labels.size() >= 3 && labels.size() <= 4 && std::ranges::all_of(labels, is_count)) {
      nodes = 1;  // Opera's first line
      for (int a = 0; a < 3; ++a) *nodes *= knode::detail::parse_number(labels[a].name).value_or(0);
    } else if (nodes && labels.size() == 2 &&
               labels[0].name == std::to_string(columns.size() + 1)) {
      columns.push_back(labels[1]);  // one of Opera's lines, such as "1 X [M]"
    } else if (std::ranges::count_if(quantities, is_named) >= 2 && labels.size() + 1 >= width &&
               (labels.size() <= width || std::ranges::all_of(quantities, is_named))) {
      if (labels.size() + 1 == width && line.starts_with(','))
        labels.insert(labels.begin(), Label());
      columns = std::move(labels);
    } else if (count_of("") == std::ssize(labels) && labels.size() == width) {
      columns.resize(std::max(columns.size(), width));  // a line of units
      for (std::size_t k = 0; k < width; ++k)
        columns[k] = {columns[k].name, labels[k].unit, last_line};
    } else {
      const auto is_bracketed = [&](const Label& label) {
        return line.find('[' + label.unit + ']') != line.npos ||
               line.find('(' + label.unit + ')') != line.npos;
      };
      for (const Label& label : labels) (is_bracketed(label) ? general : possible).push_back(label);
    }
  }

  // For a column without a unit of its own: the one that the others of its kind agree on.
  double shared_unit(bool of_field) const {
    std::optional<double> shared;
    for (const std::vector<Label>* list : {&columns, &general}) {
      for (const Label& label : *list) {
        const std::optional<double> unit = unit_named(label.unit, of_field);
        if (unit && shared && unit != shared) {
          throw SettingError(
              label.line, text("the unit '", label.unit, "' is not the one named before it: give ",
                               of_field ? "--field-unit" : "--length-unit"));
        }
        if (unit) shared = unit;
      }
    }
    for (const Label& label : possible) {
      if (shared || unit_named(label.unit, of_field).value_or(1) == 1) continue;
      throw SettingError(label.line,
                         text("'", label.unit, "' may be the unit of the columns: give ",
                              of_field ? "--field-unit" : "--length-unit"));
    }
    return shared.value_or(1);
  }
};

}  // namespace

NodeHeader::NodeHeader(std::string_view lines, std::size_t width, const MapOptions& options) {
  const Labels labels(lines, width);
  nodes = labels.nodes;
  const bool is_named =
      std::ranges::any_of(labels.columns, [](const Label& label) { return !label.name.empty(); });
  if (is_named ? labels.columns.size() != width : width != quantities.size()) {
    throw SettingError(labels.last_line, text("the rows have ", width,
                                              " numbers, so they need a line of as many names, ",
                                              "among them x, y, z, Bx, By and Bz"));
  }
  for (std::size_t q = 0; q < quantities.size(); ++q) {
    if (is_named) {
      columns[q] =
          std::ranges::find(labels.columns, quantities[q], &Label::name) - labels.columns.begin();
      if (columns[q] == width)
        throw SettingError(
            labels.columns.back().line,
            text("no column is named '", quantities[q], "'; a map needs x, y, z, Bx, By and Bz"));
    }
    const bool of_field = q >= first_field;
    const Label label = labels.columns.empty() ? Label{.line = 1} : labels.columns[columns[q]];
    const std::string name =
        (of_field ? options.field_unit : options.length_unit).value_or(label.unit);
    const std::optional<double> unit =
        name.empty() ? labels.shared_unit(of_field) : unit_named(name, of_field);
    if (!unit) {
      throw SettingError(
          label.line, text("the unit '", name, "' of ", quantities[q], " is none of ",
                           knode::detail::join(
                               knode::detail::keys_of(of_field ? field_units() : length_units())),
                           ": give ", of_field ? "--field-unit" : "--length-unit"));
    }
    units[q] = *unit;
  }
}

}  // namespace knode::io::detail
