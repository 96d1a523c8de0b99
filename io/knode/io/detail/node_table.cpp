#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/map_words.hpp>
#include <knode/io/detail/node_header.hpp>
#include <knode/io/detail/node_table.hpp>

#include <algorithm>
#include <cmath>

namespace knode::io::detail {
namespace {

using knode::detail::text;

constexpr std::size_t least_width = 6;

[[noreturn]] void fail(Index line, const std::string& message) {
  throw SettingError(static_cast<int>(line), message);
}

// Reads the numbers with which a line starts, and returns true if the line has nothing else.
bool read_row(Words& words, std::vector<double>& row) {
  row.clear();
  for (const Index line = words.line(); !words.at_end() && words.line() == line; words.advance()) {
    const std::optional<double> number = words.number();
    if (!number) return false;
    row.push_back(*number);
  }
  return true;
}

// Advances to the first row and returns its width, or 0 if the first lines have no row.
std::size_t find_first_row(Words& words) {
  constexpr int most_titles = 100;
  std::vector<double> row;
  for (int k = 0; k < most_titles && !words.at_end(); ++k, words.skip_line()) {
    if (Words trial = words; read_row(trial, row) && row.size() >= least_width) return row.size();
  }
  return 0;
}

std::string_view lines_above(std::string_view content, Index line) {
  std::size_t end = 0;
  for (Index k = 1; k < line; ++k) end = content.find('\n', end) + 1;
  return content.substr(0, end);
}

struct NodeRow {
  std::array<double, 6> numbers;  ///< in cm and tesla
  Index line;
};

std::vector<NodeRow> read_rows(Words& words, std::size_t width, const NodeHeader& header) {
  std::vector<NodeRow> rows;
  for (std::vector<double> row; !words.at_end();) {
    NodeRow& node = rows.emplace_back(NodeRow{.line = words.line()});
    if (!read_row(words, row))
      fail(node.line, text("expected a number but found '", words.word(), "'"));
    if (row.size() != width)
      fail(node.line, text("it has ", row.size(), " numbers, and the rows before it ", width));
    for (std::size_t q = 0; q < node.numbers.size(); ++q) {
      node.numbers[q] = row[header.columns[q]] * header.units[q];
      if (!std::isfinite(node.numbers[q])) fail(node.line, "it has a number that is not finite");
    }
  }
  return rows;
}

// Returns the distinct values of a coordinate. Values that differ only by rounding count as one.
std::vector<double> axis_of(const std::vector<NodeRow>& rows, int axis) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(),
                         [&](const NodeRow& row) { return row.numbers[axis]; });
  std::ranges::sort(values);
  double widest_step = 0;
  for (std::size_t k = 1; k < values.size(); ++k)
    widest_step = std::max(widest_step, values[k] - values[k - 1]);
  const auto is_same = [&](double a, double b) { return std::abs(b - a) <= 5e-3 * widest_step; };
  values.erase(std::unique(values.begin(), values.end(), is_same), values.end());
  return values;
}

}  // namespace

bool has_node_rows(std::string_view content) {
  Words words(content);
  if (find_first_row(words) == 0) return false;
  words.skip_line();
  std::vector<double> second;
  read_row(words, second);
  return second.size() >= least_width;
}

FieldMap read_node_table(std::string_view content, const MapOptions& options,
                         std::vector<LineWarning>& warnings) {
  Words words(content);
  const std::size_t width = find_first_row(words);
  const NodeHeader header(lines_above(content, words.line()), width, options);
  warnings = header.warnings;
  const std::vector<NodeRow> rows = read_rows(words, width, header);
  const auto count = static_cast<double>(rows.size());
  if (header.nodes.value_or(count) != count)
    fail(rows.back().line,
         text("the file ends after ", count, " nodes, but its header has ", *header.nodes));

  FieldMap map{.x = axis_of(rows, 0), .y = axis_of(rows, 1), .z = axis_of(rows, 2)};
  const std::array axes{&map.x, &map.y, &map.z};
  double nodes = 1;
  for (const std::vector<double>* axis : axes) nodes *= static_cast<double>(axis->size());
  if (nodes > count) {
    fail(rows.back().line,
         text("its ", count, " rows do not fill a grid: they have ", map.x.size(), " values of x, ",
              map.y.size(), " of y and ", map.z.size(), " of z"));
  }
  map.b = HostArray::zeros({std::ssize(map.x), std::ssize(map.y), std::ssize(map.z), 3});
  std::vector<Index> lines(map.b.size() / 3);
  for (const auto& [numbers, line] : rows) {
    Index node = 0;
    for (int a = 0; a < 3; ++a) {
      // Each value of an axis is the least of those that it stands for.
      const Index place = std::ranges::upper_bound(*axes[a], numbers[a]) - axes[a]->begin() - 1;
      node = node * std::ssize(*axes[a]) + place;
    }
    if (lines[node] > 0) fail(line, text("it has the same x, y and z as line ", lines[node]));
    lines[node] = line;
    std::copy_n(numbers.begin() + 3, 3, map.b.data() + 3 * node);
  }
  return map;
}

}  // namespace knode::io::detail
