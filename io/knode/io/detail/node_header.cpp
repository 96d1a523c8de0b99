#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/node_header.hpp>
#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/units.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

using knode::detail::lower_case;
using knode::detail::text;

constexpr std::array<std::string_view, 6> quantities{"x", "y", "z", "bx", "by", "bz"};
constexpr std::size_t first_field = 3;

// Returns the size of a unit in cm or tesla. The word may be the unit's symbol or its full name, in
// upper or lower case. Opera may name a whole system of units.
std::optional<double> unit_named(std::string_view word, bool of_field) {
  static const Units lengths{{"inch", 2.54},    {"inches", 2.54},  {"in", 2.54}, {"micron", 1e-4},
                             {"\u00B5m", 1e-4}, {"\u03BCm", 1e-4}, {"cgs", 1},   {"mks", 100}};
  static const Units fields{
      {"ut", 1e-6}, {"\u00B5t", 1e-6}, {"\u03BCt", 1e-6}, {"cgs", 1e-4}, {"mks", 1}};
  static const std::pair<std::string_view, const char*> parts[] = {
      {"micro", "u"},  {"milli", "m"},  {"centi", "c"}, {"kilo", "k"},
      {"metres", "m"}, {"meters", "m"}, {"metre", "m"}, {"meter", "m"},
      {"teslas", "t"}, {"tesla", "t"},  {"gauss", "g"}};
  std::string name = lower_case(word);
  const Units& others = of_field ? fields : lengths;
  if (others.contains(name)) return others.at(name);
  for (const auto& [part, symbol] : parts) {
    if (const auto at = name.find(part); at != name.npos) name.replace(at, part.size(), symbol);
  }
  if (others.contains(name)) return others.at(name);
  for (const auto& [symbol, size] : of_field ? field_units() : length_units()) {
    if (lower_case(symbol) == name) return size;
  }
  return std::nullopt;
}

// Returns true if a word that stands by itself names a unit.
bool is_unit(std::string_view word) {
  return lower_case(word) != "in" && (unit_named(word, false) || unit_named(word, true));
}

std::string unit_advice(bool of_field) {
  return text("give the ", of_field ? "field" : "length", " unit to 'knode convert'");
}

// A column's name and its unit. Either may be empty.
struct Label {
  std::string name, unit;
  int line = 0;
};

// Returns the labels in a line, such as "x [mm]", "Bx(T)", "B_x/kG", "x_mm" and "x mm". A unit
// without a name before it makes a label of its own.
std::vector<Label> labels_in(std::string_view line, int number) {
  std::vector<Label> labels;
  for (std::size_t at = 0; (at = line.find_first_not_of(" \t\r,;|\"#%", at)) != line.npos;) {
    const bool is_bracketed = line[at] == '[' || line[at] == '(';
    const std::size_t start = at + (is_bracketed ? 1 : 0);
    const std::size_t end =
        std::min(line.find_first_of(is_bracketed ? "])" : " \t\r,;|\"[(", start), line.size());
    std::string word(line.substr(start, end - start));
    if (word.find(".B") != word.npos) word.erase(0, word.find(".B") + 1);  // as in COMSOL's mf.Bx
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

class Labels {
 public:
  std::vector<Label> columns;
  std::optional<double> nodes;
  int last_line = 1;

  Labels(std::string_view lines, std::size_t width) : width_(width) {
    for (int number = 1; !lines.empty(); ++number) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
      if (std::vector<Label> labels = labels_in(line, number); !labels.empty()) {
        last_line = number;
        add_line(line, std::move(labels));
      }
    }
    // Names that were not understood must not be mistaken for a title.
    if (columns.empty()) columns = last_title_;
  }

  // Returns the unit for a column that has none, on which the rest of the header must agree.
  double shared_unit(bool of_field, std::vector<LineWarning>& warnings) const {
    const char* kind = of_field ? "the field" : "the lengths";
    std::optional<double> shared;
    for (const std::vector<Label>* list : {&columns, &stated_, &bracketed_}) {
      for (const Label& label : *list) {
        const std::optional<double> unit = unit_named(label.unit, of_field);
        if (unit && shared && unit != shared) {
          throw SettingError(label.line,
                             text("the unit '", label.unit,
                                  "' is not the one named before it: ", unit_advice(of_field)));
        }
        if (unit && !shared && list == &bracketed_)
          warnings.push_back({label.line, text("'", label.unit, "' was taken for the unit of ",
                                               kind, "; if it is not, ", unit_advice(of_field))});
        if (unit) shared = unit;
      }
    }
    if (shared) return *shared;
    for (const Label& label : possible_) {
      if (unit_named(label.unit, of_field).value_or(1) == 1) continue;
      throw SettingError(label.line, text("'", label.unit, "' may be the unit of ", kind, ": ",
                                          unit_advice(of_field)));
    }
    warnings.push_back(
        {last_line, text("no unit of ", kind, " is named, so ", of_field ? "tesla" : "cm",
                         " was assumed; name it in the header, or ", unit_advice(of_field))});
    return 1;
  }

 private:
  void add_line(std::string_view line, std::vector<Label> labels) {
    const auto count_of = [&](std::string_view name) {
      return std::ranges::count(labels, name, &Label::name);
    };
    const auto is_named = [&](std::string_view name) { return count_of(name) > 0; };
    const std::size_t count = labels.size();
    if (!nodes && columns.empty() && count >= 3 && count <= 4 &&
        std::ranges::all_of(labels, is_count)) {
      nodes = 1;  // Opera's first line
      for (int a = 0; a < 3; ++a) *nodes *= knode::detail::parse_number(labels[a].name).value_or(0);
    } else if (nodes && count == 2 && labels[0].name == std::to_string(columns.size() + 1)) {
      columns.push_back(labels[1]);  // one of Opera's lines, such as "1 X [M]"
    } else if (std::ranges::count_if(quantities, is_named) >= 2 && count + 1 >= width_ &&
               (count <= width_ || std::ranges::all_of(quantities, is_named))) {
      if (count + 1 == width_ && line.starts_with(',')) labels.insert(labels.begin(), Label());
      columns = std::move(labels);
    } else if (count_of("") == std::ssize(labels) && count == width_) {
      columns.resize(std::max(columns.size(), width_));  // a line of units
      for (std::size_t k = 0; k < width_; ++k)
        columns[k] = {columns[k].name, labels[k].unit, last_line};
    } else {
      add_title(line, labels);
    }
  }

  void add_title(std::string_view line, const std::vector<Label>& labels) {
    const auto is_number = [](const Label& label) { return read_number(label.name).has_value(); };
    const bool is_comment =
        std::string_view("#%").find(line[line.find_first_not_of(" \t")]) != line.npos;
    if (!is_comment && std::ranges::count_if(labels, is_number) >= 3) {
      throw SettingError(last_line, text("it looks like a row, but does not have ", width_,
                                         " numbers; if it is a title, put a # before it"));
    }
    const bool states_units =
        (nodes && labels[0].name == "0") || lower_case(line).find("unit") != line.npos;
    for (const Label& label : labels) {
      const bool is_bracketed = line.find('[' + label.unit + ']') != line.npos ||
                                line.find('(' + label.unit + ')') != line.npos;
      (states_units ? stated_ : is_bracketed ? bracketed_ : possible_).push_back(label);
    }
    const bool may_be_names = labels.size() == width_ && !states_units &&
                              std::ranges::none_of(labels, is_number) &&
                              std::ranges::all_of(labels, [](const Label& label) {
                                return label.name.find_first_of("xyz") != std::string::npos;
                              });
    last_title_ = may_be_names ? labels : std::vector<Label>();
  }

  std::size_t width_;
  // Units that belong to no column's name. `stated_` are in a line that mentions units or ends
  // Opera's header, `bracketed_` are in brackets in a title, and `possible_` are plain words of a
  // title, as in "a 2 T magnet".
  std::vector<Label> stated_, bracketed_, possible_;
  std::vector<Label> last_title_;
};

}  // namespace

NodeHeader::NodeHeader(std::string_view lines, std::size_t width, const MapOptions& options) {
  const Labels labels(lines, width);
  nodes = labels.nodes;
  const bool is_named =
      std::ranges::any_of(labels.columns, [](const Label& label) { return !label.name.empty(); });
  if (is_named ? labels.columns.size() != width : width != quantities.size()) {
    throw SettingError(
        labels.last_line,
        text("the rows have ", width,
             " numbers, so they need a line of as many names, among them x, y, z, Bx, By and Bz"));
  }
  std::optional<double> shared[2];  // for the lengths and for the field
  for (std::size_t q = 0; q < quantities.size(); ++q) {
    if (is_named)
      columns[q] =
          std::ranges::find(labels.columns, quantities[q], &Label::name) - labels.columns.begin();
    if (columns[q] == width) {
      throw SettingError(labels.columns.back().line, text("no column is named '", quantities[q],
                                                          "'; a map needs x, y, z, Bx, By and Bz"));
    }
    const bool of_field = q >= first_field;
    const Label label = labels.columns.empty() ? Label{.line = 1} : labels.columns[columns[q]];
    const std::optional<std::string>& given = of_field ? options.field_unit : options.length_unit;
    const std::string name = given.value_or(label.unit);
    if (name.empty() && !shared[of_field])
      shared[of_field] = labels.shared_unit(of_field, warnings);
    const std::optional<double> unit = name.empty() ? shared[of_field] : unit_named(name, of_field);
    if (!unit) {
      throw SettingError(label.line,
                         text("the unit '", name, "' of ", quantities[q], " is none of ",
                              of_field ? "T, mT, uT, kG and G" : "um, mm, cm, m and inch",
                              given ? "" : ": " + unit_advice(of_field)));
    }
    units[q] = *unit;
  }
}

}  // namespace knode::io::detail
