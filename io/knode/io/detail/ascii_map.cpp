#include <knode/core/detail/text.hpp>
#include <knode/io/detail/ascii_map.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/units.hpp>

#include <algorithm>
#include <cmath>

namespace knode::io::detail {
namespace {

using knode::detail::require;
using knode::detail::text;

// The words of a file, without comments from '#' on.
class Words {
 public:
  explicit Words(const std::filesystem::path& file) : stream_(open_for_reading(file)) {}

  bool at_end() const { return word_.empty(); }
  const std::string& word() const { return word_; }
  /// That of the word, or at the end that of the last one.
  Index line() const { return line_; }

  void advance() {
    constexpr std::size_t longest = 64;
    word_.clear();
    std::streambuf& buffer = *stream_.rdbuf();
    bool in_comment = false;
    for (int c = buffer.sgetc(); c != std::char_traits<char>::eof(); c = buffer.snextc()) {
      const bool is_space = c == ' ' || (c >= '\t' && c <= '\r') || c == '#';
      if (is_space && !word_.empty()) return;
      if (c == '\r' || (c == '\n' && previous_ != '\r')) ++next_line_;
      in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
      previous_ = c;
      if (is_space || in_comment) continue;
      line_ = next_line_;
      require(c > ' ' && word_.size() < longest, "it is neither HDF5 nor text in UTF-8");
      word_.push_back(static_cast<char>(c));
      if (word_ == "\xEF\xBB\xBF") word_.clear();  // a byte-order mark
    }
  }

  /// The word as a number, which may have Fortran's exponent.
  std::optional<double> number() const {
    std::string spelling = word_;
    std::ranges::replace_if(
        spelling, [](char c) { return c == 'D' || c == 'd'; }, 'e');
    return knode::detail::parse_number(spelling);
  }

 private:
  std::ifstream stream_;
  std::string word_;
  Index line_ = 1, next_line_ = 1;
  int previous_ = 0;
};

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

// Finds the line to blame if the count is wrong: the first with another length than the first.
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
  double tesla = 1;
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
  for (; !words.at_end(); words.advance()) {
    lengths.count(words.line());
    require(std::ssize(values) < shape.size(), "the file goes on after the ", nodes,
            " nodes of its header", lengths.remark());
    values.push_back(tesla * finite_number(words, "a component of the field"));
  }
  require(std::ssize(values) == shape.size(), "the file ends after ", values.size() / 3, " of ",
          nodes, " nodes", lengths.remark());
  map.b = {shape, std::move(values)};
  return map;
}

}  // namespace

bool starts_like_ascii_map(const std::filesystem::path& file) try {
  Words words(file);
  words.advance();
  parse_symmetry(words.word());
  words.advance();
  return words.number() || field_units().contains(words.word());
} catch (const InputError&) {
  return false;
}

FieldMap read_ascii_map(const std::filesystem::path& file) {
  Words words(file);
  try {
    words.advance();
    return parse(words);
  } catch (const InputError& error) {
    throw InputError(text(file.string(), ":", words.line(), ": ", error.what()));
  }
}

}  // namespace knode::io::detail
