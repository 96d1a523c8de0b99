#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/job_inputs.hpp>
#include <knode/io/detail/rounded_integers.hpp>
#include <knode/io/input_file.hpp>

namespace knode::io::detail {
namespace {

using knode::detail::text;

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
  knode::detail::require(!given.path.empty(), "expected FILE:/DATASET but found '", source, "'");
  const auto length =
      graph_.split().spans_ranks() ? column_length(given.file, given.path) : std::nullopt;
  stored_.insert(entry.key);
  unread_.emplace(entry.key, Source{&entry, given.file, given.path, length});
  if (length.value_or(0) <= 1) read_whole(entry.key);
  return given.file;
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
