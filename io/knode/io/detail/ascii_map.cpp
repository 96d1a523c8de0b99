#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/ascii_map.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/map_words.hpp>
#include <knode/io/detail/node_table.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/detail/units.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace knode::io::detail {
namespace {

using knode::detail::require;
using knode::detail::text;

bool is_symmetry(const std::string& word) try {
  parse_symmetry(word);
  return true;
} catch (const InputError&) {
  return false;
}

// Returns true if the next words are a symmetry, an optional unit, and this count of numbers.
bool starts_header(Words words, int numbers) {
  if (!is_symmetry(words.word())) return false;
  words.advance();
  if (field_units().contains(words.word())) words.advance();
  for (; numbers > 0 && words.number(); --numbers) words.advance();
  return numbers == 0;
}

// Returns true if the next words are a symmetry, and then a unit or a number.
bool starts_like_header(Words words) {
  if (!is_symmetry(words.word())) return false;
  words.advance();
  return words.number() || field_units().contains(words.word());
}

// Advances to the header and returns true, if a header starts within the first lines.
bool skip_titles(Words& words) {
  constexpr int most_titles = 100, numbers_in_header = 9;
  Words trial = words;
  for (int k = 0; k < most_titles && !trial.at_end(); ++k, trial.skip_line()) {
    if (!starts_header(trial, numbers_in_header)) continue;
    words = trial;
    return true;
  }
  return false;
}

// Reads a line such as "Bx By Bz" or "Bx[kG] By[kG] Bz[kG]", if there is one. `tesla` holds the
// field's unit in tesla, once the file has named a unit.
void read_column_titles(Words& words, std::optional<double>& tesla) {
  Words trial = words;
  std::string titles;
  for (; !trial.at_end() && trial.line() == words.line(); trial.advance()) {
    if (trial.number()) return;
    titles += trial.word() + ' ';
  }
  if (trial.at_end()) return;
  std::ranges::replace_if(
      titles, [](unsigned char c) { return std::ispunct(c) != 0; }, ' ');
  std::istringstream parts(titles);
  for (std::string part; parts >> part;) {
    const auto unit = field_units().find(part);
    if (unit == field_units().end()) continue;
    require(tesla.value_or(unit->second) == unit->second, "the unit ", part,
            " is not the one named before it");
    tesla = unit->second;
  }
  words = trial;
}

double finite_number(const Words& words, std::string_view what) {
  require(!words.at_end(), "the file ends before ", what);
  const double number = words.number().value_or(std::nan(""));
  require(std::isfinite(number), "expected ", what, " but found '", words.word(), "'");
  return number;
}

std::vector<double> read_axis(Words& words, const char* name, double& nodes) {
  double ends[2];
  for (double& end : ends) {
    end = finite_number(words, text(&end == ends ? "the least " : "the greatest ", name));
    words.advance();
  }
  const double count = finite_number(words, text("the number of nodes in ", name));
  require(count >= 2 && count == std::floor(count) && ends[0] < ends[1], name, " cannot have ",
          count, " nodes from ", ends[0], " to ", ends[1]);
  require((nodes *= count) <= FieldMap::max_nodes, "a map can have at most ", FieldMap::max_nodes,
          " nodes");
  words.advance();
  return linspace(ends[0], ends[1], static_cast<Index>(count)).values();
}

// Finds the first line whose length differs from that of the first line. If the total count of
// numbers is wrong, the error points to that line.
class LineLengths {
 public:
  void count(Index line) {
    if (line != line_ && length_ > 0) {
      if (usual_ == 0) usual_ = length_;
      if (length_ != usual_ && remark_.empty())
        remark_ =
            text("; line ", line_, " has ", length_, " numbers, and those before it ", usual_);
      length_ = 0;
    }
    line_ = line;
    ++length_;
  }

  const std::string& remark() const { return remark_; }

 private:
  Index line_ = 0, length_ = 0, usual_ = 0;
  std::string remark_;
};

FieldMap parse(Words& words) {
  require(!words.at_end(), "the file is empty");
  FieldMap map{.symmetry = parse_symmetry(words.word())};
  words.advance();
  std::optional<double> tesla;
  if (!words.at_end() && !words.number()) {
    const auto unit = field_units().find(words.word());
    require(unit != field_units().end(),
            "expected the unit (T, kG or G) or the least x, but found '", words.word(), "'");
    tesla = unit->second;
    words.advance();
  }
  double nodes = 1;
  map.x = read_axis(words, "x", nodes);
  map.y = read_axis(words, "y", nodes);
  map.z = read_axis(words, "z", nodes);

  const Shape shape{std::ssize(map.x), std::ssize(map.y), std::ssize(map.z), 3};
  std::vector<double> values;
  LineLengths lengths;
  char decimal = 0;
  for (read_column_titles(words, tesla); !words.at_end(); words.advance()) {
    if (decimal == 0) decimal = words.mark();
    require(words.mark() == 0 || words.mark() == decimal, "'", words.word(),
            "' does not have the decimal mark '", decimal, "' of the numbers before it");
    lengths.count(words.line());
    require(std::ssize(values) < shape.size(), "the file goes on after the ", nodes,
            " nodes of its header", lengths.remark());
    values.push_back(tesla.value_or(1) * finite_number(words, "a component of the field"));
  }
  require(std::ssize(values) == shape.size(), "the file ends after ", values.size() / 3, " of ",
          nodes, " nodes", lengths.remark());
  map.b = {shape, std::move(values)};
  return map;
}

}  // namespace

bool starts_like_ascii_map(const std::filesystem::path& file) try {
  const std::string start = decode_text(read_start(file, 1 << 16)).content;
  Words words(start);
  return skip_titles(words) || (!is_named_csv(file) && starts_like_header(words));
} catch (const InputError&) {
  return false;
}

FieldMap read_ascii_map(const std::filesystem::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings) {
  std::vector<std::string> ignored;  // a map keeps no text, so its encoding cannot matter
  const std::string content =
      read_text(file,
                {"a map in text", most_text_bytes, "write it as HDF5",
                 "save it as UTF-8, or give its encoding to 'knode convert'"},
                options.encoding, ignored);
  Words words(content);
  try {
    if (!skip_titles(words) && !starts_like_header(words) && has_node_rows(content)) {
      std::vector<LineWarning> assumptions;
      FieldMap map = read_node_table(content, options, assumptions);
      for (const LineWarning& assumption : assumptions) warnings.push_back(assumption.in(file));
      return map;
    }
    require(
        words.word() != "x" && words.word() != "X",
        "these may be the names of a table of nodes, but its rows must hold six or more numbers "
        "and nothing else");
    require(words.word() != "r" && words.word() != "R",
            "a table of nodes needs x, y and z; a map in r and z must be an HDF5 file with the "
            "datasets /r, /z and /b");
    require(!options.length_unit && !options.field_unit,
            "a map of PandaRoot or CbmRoot has its own units, and takes no others");
    return parse(words);
  } catch (const SettingError& error) {
    throw InputError(text(file.string(), ":", error.line(), ": ", error.what()));
  } catch (const InputError& error) {
    throw InputError(
        text(file.string(), ":", std::max<Index>(words.line(), 1), ": ", error.what()));
  }
}

}  // namespace knode::io::detail
