#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/halves.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/job_inputs.hpp>
#include <knode/io/detail/rounded_integers.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

using knode::detail::text;
using knode::detail::graph::halves_name;

HostArray read_literal(const Setting& entry) {
  if (entry.kind != Setting::Kind::map) return entry.array();
  entry.allow_keys({"linspace", "field_map", "uniform", "example"});
  const std::span<const Setting> range = entry["linspace"].list();
  if (range.size() != 3) entry.fail("'linspace' must be [first, last, count]");
  return linspace(range[0].number(), range[1].number(), range[2].integer());
}

}  // namespace

void JobInputs::add_literal(const Setting& entry) {
  check_literals(graph_.input(entry.key, read_literal(entry)), entry);
}

std::filesystem::path JobInputs::add_source(const Setting& entry, const std::string& source,
                                            const std::filesystem::path& folder) {
  const DataSource given(source, "", folder);
  const bool is_csv = is_named_csv(given.file) && !is_hdf5(given.file);
  knode::detail::require(!given.path.empty(), "expected ",
                         is_csv ? "FILE.csv:COLUMN" : "FILE:/DATASET", " but found '", source, "'");
  stored_.insert(entry.key);
  if (is_csv) {
    add_column(entry, given.file, given.path.substr(1));
    return given.file;
  }
  const auto length =
      graph_.split().spans_ranks() ? column_length(given.file, given.path) : std::nullopt;
  unread_.emplace(entry.key, Source{&entry, given.file, given.path, length});
  if (length.value_or(0) <= 1) read_whole(entry.key);
  const NumberType type = dataset_type(given.file, given.path);
  const bool has_long_integers = !is_floating(type) && bytes_of(type) == 8;
  if (const auto rows = has_long_integers ? column_length(given.file, given.path) : std::nullopt) {
    exact_[halves_name(entry.key)] = [given, type, count = *rows] {
      std::vector<Index> integers(count);
      read_numbers(given.file, given.path, 0,
                   {integers.data(), type, dataset_shape(given.file, given.path)});
      return integers;
    };
  }
  return given.file;
}

void JobInputs::add_column(const Setting& entry, const std::filesystem::path& file,
                           const std::string& name) {
  if (!tables_.contains(file)) {
    try {
      std::ranges::copy((tables_[file] = read_table(file)).warnings, std::back_inserter(warnings_));
    } catch (const InputError& error) {
      const bool names_flag = std::string_view(error.what()).find(" --") != std::string_view::npos;
      throw InputError(
          text(error.what(),
               names_flag ? " (a flag of 'knode convert', whose result a job can read)" : ""));
    }
  }
  const std::vector<Table::Column>& columns = tables_[file].columns;
  const auto column = std::ranges::find(columns, name, &Table::Column::name);
  if (column == columns.end()) {
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), &Table::Column::name);
    throw InputError(text(file.string(), ": it has no column '", name, "'",
                          knode::detail::suggestion(name, names)));
  }
  const auto* integers = std::get_if<std::vector<Index>>(&column->values);
  const auto* reals = std::get_if<std::vector<double>>(&column->values);
  knode::detail::require(integers || reals, file.string(), ": its column '", name,
                         "' holds texts, not numbers");
  std::vector<double> numbers =
      reals ? *reals : std::vector<double>(integers->begin(), integers->end());
  const Shape shape{std::ssize(numbers)};
  const Value value = graph_.input(entry.key, {shape, std::move(numbers)});
  if (const auto integer = integers ? rounded_integer(*integers) : std::nullopt) {
    rounded_.push_back({value, &entry, *integer});
    exact_[halves_name(entry.key)] = [integers] { return *integers; };
  }
}

Value JobInputs::halves(const std::string& name) {
  read_exactly_.insert(name);
  return graph_.constant(knode::detail::graph::to_halves(exact_.at(name)()));
}

std::optional<Index> JobInputs::unread_rows(const std::string& name) const {
  const auto found = unread_.find(name);
  return found == unread_.end() ? std::nullopt : found->second.length;
}

void JobInputs::read_whole(const std::string& name) {
  const Source source = unread_.at(name);
  unread_.erase(name);
  add_rows(source, name, 0, read_dataset(source.file, source.path));
}

Value JobInputs::read_rows(const std::string& name, Index first, Index count) {
  const Source& source = unread_.at(name);
  const std::string label = text(name, '[', first, ':', first + count, ']');
  if (!graph_.contains(label))
    add_rows(source, label, first, io::read_rows(source.file, source.path, first, count));
  return graph_[label];
}

void JobInputs::add_rows(const Source& source, const std::string& label, Index first,
                         HostArray rows) {
  const auto integer = rounded_integer(source.file, source.path, first, rows);
  const Value value = graph_.input(label, std::move(rows));
  if (integer) rounded_.push_back({value, source.entry, *integer});
}

void JobInputs::check_literals(const Value& value, const Setting& entry) {
  if (const auto integer = rounded_integer(entry)) rounded_.push_back({value, &entry, *integer});
}

// Rounding is usually harmless, but it can change which elements a selection or a search finds.
std::vector<JobInputs::Rounding> JobInputs::roundings() const {
  std::vector<Value> selections;
  for (int n = 0; n < graph_.size(); ++n) {
    if (graph_.vertex(n).node.compares_elements) selections.push_back(graph_.value(n));
  }
  const std::vector<bool> compared = knode::detail::graph::ancestors(graph_, selections);
  std::vector<Rounding> all;
  all.reserve(rounded_.size());
  for (const auto& [value, entry, integer] : rounded_) {
    const bool is_fatal = compared[value.node()];
    if (!is_fatal && read_exactly_.contains(halves_name(entry->key))) continue;
    all.push_back({entry->line,
                   text("'", entry->key, "' has the integer ", integer,
                        ", which a double cannot hold exactly, so ",
                        is_fatal ? "a selection or a search could find the wrong elements; "
                                   "subtract an origin before saving it, or use 'knode topk'"
                                 : "it is rounded; subtract an origin before saving it"),
                   is_fatal});
  }
  return all;
}

}  // namespace knode::io::detail
