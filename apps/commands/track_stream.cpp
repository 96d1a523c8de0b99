#include "track_stream.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/input_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace knode::app {

using detail::text;
using detail::parallel::Pipeline;

namespace {

std::vector<std::filesystem::path> with(std::vector<std::filesystem::path> files,
                                        const std::string& another) {
  files.emplace_back(another);
  return files;
}

}  // namespace

ArrayRef TrackStream::Arrays::operator[](const std::string& name) const {
  const auto found = arrays_.find(name);
  return found == arrays_.end() ? ArrayRef() : found->second;
}

TrackStream::TrackStream(const JobFlags& job_flags, const StreamFlags& flags,
                         std::vector<std::filesystem::path> other_inputs)
    : flags_(flags),
      group_(flags.source),
      names_(io::list_group(group_.file, group_.path)),
      output_(job_flags, with(std::move(other_inputs), group_.file)) {
  if (!group_.path.ends_with('/')) group_.path += '/';
}

std::string TrackStream::path_of(const std::string& dataset) const {
  return (dataset.starts_with('/') ? "" : group_.path) + dataset;
}

std::optional<std::string> TrackStream::find(const std::string& name, Need need) const {
  if (const auto given = flags_.datasets.find(name); given != flags_.datasets.end())
    return path_of(given->second);
  if (std::ranges::count(names_, name) > 0) return group_.path + name;
  require(need == Need::optional, group_.path,
          text("it has no dataset '", name, "', only ",
               names_.empty() ? "none" : detail::join(names_), ": name one with --", name));
  return std::nullopt;
}

void TrackStream::require(bool condition, const std::string& path,
                          const std::string& message) const {
  detail::require(condition, group_.file, ":", path, ": ", message);
}

std::optional<Shape> TrackStream::add_input(const std::string& name, Need need,
                                            const std::optional<Shape>& wanted) {
  const std::optional<std::string> path = find(name, need);
  if (!path) return std::nullopt;
  const Shape shape = io::dataset_shape(group_.file, *path);
  require(shape.rank() > 0, *path, "it is one number, not a row for each track");
  if (inputs_.empty()) {
    require(!wanted || shape.rank() > 1, *path,
            text("its shape is ", shape, ", but '", name, "' needs a row for each track"));
    tracks_ = shape[0];
  }
  Shape row;
  for (int d = 1; d < shape.rank(); ++d) row.push_back(shape[d]);
  const Shape expected = wanted.value_or(row);
  require(expected.squeezed() == row.squeezed() && shape[0] == tracks_, *path,
          text("its shape is ", shape, ", but '", name, "' must be ", expected.batched(tracks_)));
  inputs_.push_back({name, *path, row});
  return row;
}

void TrackStream::add_vectors(const std::string& name) {
  const auto given = flags_.datasets.find(name);
  const std::string words = given == flags_.datasets.end() ? name : given->second;
  if (std::ranges::count(words, ',') != 2 || io::is_dataset(group_.file, path_of(words))) {
    add_input(name, Need::required, Shape{3});
    return;
  }
  Input input{name, "", {3}};
  std::istringstream list(words);
  for (std::string word; std::getline(list, word, ',');) {
    const std::string& path = input.columns.emplace_back(path_of(word));
    const std::optional<Index> length = io::column_length(group_.file, path);
    if (inputs_.empty() && input.columns.size() == 1) tracks_ = length.value_or(0);
    require(length == tracks_, path,
            text("its shape is ", io::dataset_shape(group_.file, path), ", but a column of '", name,
                 "' needs one number for each track"));
  }
  detail::require(input.columns.size() == 3, "--", name, " takes one dataset, or three columns");
  inputs_.push_back(std::move(input));
}

bool TrackStream::add_shared_input(const std::string& name, Need need, const Shape& row) {
  const auto given = flags_.datasets.find(name);
  if (given != flags_.datasets.end() && row.rank() == 0) {
    if (const std::optional<double> number = detail::parse_number(given->second)) {
      inputs_.push_back({name, "", row, HostArray(row, {*number})});
      return true;
    }
  }
  const std::optional<std::string> path = find(name, need);
  if (!path || io::dataset_shape(group_.file, *path).squeezed() != row)
    return add_input(name, need, row).has_value();
  inputs_.push_back(
      {name, *path, row, HostArray(row, io::read_dataset(group_.file, *path).values())});
  return true;
}

double TrackStream::convert(const io::detail::Units& units, double usual) {
  Input& input = inputs_.back();
  const auto unit_of = [&](const std::string& path) {
    return io::detail::unit_of(group_.file, path, units).value_or(usual);
  };
  input.unit = unit_of(input.columns.empty() ? input.path : input.columns[0]);
  for (const std::string& column : input.columns)
    require(unit_of(column) == input.unit, column,
            "its units differ from those of " + input.columns[0]);
  return input.unit;
}

bool TrackStream::add_events() {
  const std::optional<std::string> path = find("offsets", Need::optional);
  if (!path) return false;
  const HostArray offsets = io::read_dataset(group_.file, *path);
  require(offsets.shape().squeezed().rank() <= 1 && offsets.size() > 0, *path,
          text("its shape is ", offsets.shape(), ", but 'offsets' must be [events + 1]"));
  offsets_ = offsets.values();
  require(offsets_.front() == 0 && offsets_.back() == static_cast<double>(tracks_), *path,
          text("it runs from ", offsets_.front(), " to ", offsets_.back(), ", not from 0 to the ",
               tracks_, " tracks"));
  const auto bad = std::ranges::adjacent_find(
      offsets_, [](double first, double end) { return !(first <= end) || end != std::floor(end); });
  if (bad != offsets_.end()) {
    require(false, *path,
            text("its element ", bad - offsets_.begin() + 1, " is ", bad[1], ", after ", bad[0]));
  }
  return true;
}

void TrackStream::add_result(const std::string& name, Per per, const Shape& row) {
  results_.push_back({name, per, row});
  if (name.ends_with("/status"))
    results_.back().status_counts.resize(std::size(track_status_texts));
}

void TrackStream::add_copy(const std::string& name) { copies_[name] = inputs_.back(); }

// An empty file has one chunk too, so that the kernels check their options.
void TrackStream::split_into_chunks() {
  const Index share = std::clamp<Index>(detail::ceil_div(tracks_, Ranks::count()), 1, flags_.chunk);
  const Counts end{tracks_, std::max<Index>(std::ssize(offsets_) - 1, 0)};
  boundaries_ = {{0, 0}};
  do {
    const Counts last = boundaries_.back();
    Counts next{std::min(last.track + share, tracks_), 0};
    if (end.event > 0) {
      // An event that is larger than a chunk makes one by itself.
      const auto beyond = std::ranges::upper_bound(offsets_, static_cast<double>(next.track));
      next.event =
          std::clamp(beyond - offsets_.begin() - 1, last.event + 1, last.event + flags_.chunk);
      next.track = static_cast<Index>(offsets_[next.event]);
    }
    boundaries_.push_back(next);
  } while (boundaries_.back().track < end.track || boundaries_.back().event < end.event);
}

TrackStream::Counts TrackStream::size(Index chunk) const {
  const Counts &first = boundaries_[chunk], &end = boundaries_[chunk + 1];
  return {end.track - first.track, end.event - first.event};
}

Pipeline::Shapes TrackStream::shapes(Index chunk) const {
  const Counts rows = size(chunk);
  Pipeline::Shapes shapes;
  for (const Input& input : inputs_)
    shapes.inputs.push_back(input.shared ? input.row : input.row.batched(rows.track));
  if (!offsets_.empty()) shapes.inputs.push_back({rows.event + 1});
  for (const Result& result : results_)
    shapes.results.push_back(result.row.batched(rows[result.per]));
  return shapes;
}

void TrackStream::read_rows(const Input& input, Index first, Index count,
                            std::span<double> values) const {
  const Index width = std::ssize(input.columns);
  if (width == 0) io::read_rows(group_.file, input.path, first, count, values);
  for (Index k = 0; k < width; ++k) {
    const HostArray column = io::read_rows(group_.file, input.columns[k], first, count);
    for (Index i = 0; i < count; ++i) values[i * width + k] = column[i];
  }
  if (input.unit == 1) return;
  for (double& value : values) value *= input.unit;
}

void TrackStream::read(Index chunk, const Pipeline::Arrays& arrays) const {
  const Counts first = boundaries_[chunk];
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    const std::span<double> values(arrays[k].data, arrays[k].size());
    if (const auto& shared = inputs_[k].shared) {
      std::ranges::copy(shared->values(), values.begin());
    } else {
      read_rows(inputs_[k], first.track, size(chunk).track, values);
    }
  }
  for (Index e = 0; !offsets_.empty() && e < arrays.back().size(); ++e)
    arrays.back().data[e] = offsets_[first.event + e] - static_cast<double>(first.track);
}

void TrackStream::write(Index chunk, const Pipeline::Arrays& arrays) {
  for (std::size_t k = 0; k < results_.size(); ++k) {
    Result& result = results_[k];
    const std::span<const double> values(arrays[k].data, arrays[k].size());
    output_.write(result.name, arrays[k], boundaries_[chunk][result.per]);
    if (result.status_counts.empty()) continue;
    for (const double status : values) ++result.status_counts[static_cast<int>(status)];
  }
}

void TrackStream::write_copies() {
  if (!output_.has_file()) return;
  for (const auto& [name, input] : copies_) {
    if (input.shared) {
      output_.add(name, ConstArrayRef(input.shared->data(), input.shared->shape()));
    } else {
      output_.reserve(name, input.row.batched(tracks_));
    }
    output_.summarize(name, "");
    for (Index chunk = 0; !input.shared && chunk + 1 < std::ssize(boundaries_); ++chunk) {
      const HostArray rows =
          io::read_rows(group_.file, input.path, boundaries_[chunk].track, size(chunk).track);
      output_.write(name, ConstArrayRef(rows.data(), rows.shape()), boundaries_[chunk].track);
    }
  }
}

void TrackStream::count_statuses() {
  for (const Result& result : results_) {
    std::vector<std::string> counts;
    for (std::size_t status = 0; status < result.status_counts.size(); ++status) {
      if (status == 0 || result.status_counts[status] > 0)
        counts.push_back(text(result.status_counts[status], ' ', track_status_texts[status]));
    }
    if (!counts.empty()) output_.summarize(result.name, detail::join(counts));
  }
}

void TrackStream::run(const Compute& compute) {
  split_into_chunks();
  for (const Result& result : results_)
    output_.reserve(result.name, result.row.batched(boundaries_.back()[result.per]),
                    result.status_counts.empty() && !result.name.ends_with("/outliers")
                        ? NumberType::float64
                        : NumberType::int64);
  const auto by_name = [](const auto& columns, const Pipeline::Arrays& arrays) {
    Arrays named;
    for (std::size_t k = 0; k < arrays.size(); ++k)
      named.arrays_[k < columns.size() ? columns[k].name : "offsets"] = arrays[k];
    return named;
  };
  detail::parallel::run_pipeline(
      {.chunks = std::ssize(boundaries_) - 1,
       .shapes = std::bind_front(&TrackStream::shapes, this),
       .read = std::bind_front(&TrackStream::read, this),
       .compute =
           [&](const Context& context, const auto& inputs, const auto& results) {
             compute(context, by_name(inputs_, inputs), by_name(results_, results));
           },
       .write = std::bind_front(&TrackStream::write, this),
       .zero_copy = flags_.zero_copy});
  write_copies();
  count_statuses();
  output_.print();
  output_.finish();
}

}  // namespace knode::app
