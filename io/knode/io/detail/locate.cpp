#include <knode/core/detail/text.hpp>
#include <knode/io/detail/locate.hpp>
#include <knode/io/detail/pandas.hpp>
#include <knode/io/output_file.hpp>

#include <algorithm>

namespace knode::io::detail {
namespace {

using knode::detail::join;
using knode::detail::require;
using knode::detail::text;

constexpr std::size_t most_listed = 30;
constexpr const char* of_frames =
    "; a frame's columns need plain texts or integers for names, and its index needs reset_index()";

Handle open_link(hid_t group, const std::string& name) {
  std::string cause;
  Handle object = open_object(group, name, &cause);
  if (!object.valid()) throw InputError(text("'", name, "' cannot be opened (", cause, ")"));
  return object;
}

// The depth is limited because links may form a cycle.
void list(hid_t group, const std::string& prefix, int depth, std::vector<std::string>& paths) {
  const std::size_t before = paths.size();
  for (const std::string& name : names_in(group)) {
    if (paths.size() > most_listed) return;
    const Handle child(H5Oopen(group, name.c_str(), H5P_DEFAULT));
    if (depth > 0 && child.valid() && H5Iget_type(child) == H5I_GROUP && !is_series(child)) {
      list(child, prefix + name + "/", depth - 1, paths);
    } else {
      paths.push_back(prefix + name);
    }
  }
  if (paths.size() == before && !prefix.empty()) paths.push_back(prefix);
}

Location open_column(hid_t frame, const FrameColumn& column) {
  require(column.coded.empty(), "pandas has stored only codes for the ", column.coded, " in '",
          column.name, "': convert them to numbers before saving");
  Location found{open_link(frame, column.dataset), {}, column.place};
  if (!column.field.empty()) found.fields.push_back(column.field);
  return found;
}

}  // namespace

NameMatch match_name(std::span<const std::string> parts, const std::vector<std::string>& names) {
  std::string joined;
  for (std::size_t count = 1; count <= parts.size(); ++count) {
    joined += (count > 1 ? "/" : "") + parts[count - 1];
    auto found = std::ranges::find(names, joined);
    if (found == names.end()) found = std::ranges::find(names, path_part(joined));
    if (found == names.end()) found = std::ranges::find(names, joined, path_part);
    if (found != names.end()) return {static_cast<std::size_t>(found - names.begin()), count};
  }
  return {};
}

std::vector<std::string> names_in(hid_t group) {
  std::vector<std::string> names;
  for (const FrameColumn& column : frame_columns(group)) names.push_back(column.name);
  std::ranges::sort(names);
  return names.empty() ? links_of(group) : names;
}

std::string list_contents(hid_t group) {
  std::vector<std::string> paths;
  list(group, "", 4, paths);
  if (paths.size() > most_listed) {
    paths.resize(most_listed);
    paths.emplace_back("...");
  }
  return paths.empty() ? "nothing" : join(paths);
}

Location locate(hid_t file, const std::string& path) {
  std::vector<std::string> all;
  std::istringstream stream(path);
  for (std::string part; std::getline(stream, part, '/');) {
    if (!part.empty()) all.push_back(part);
  }
  Location found{open_link(file, "/")};
  std::span<const std::string> parts = all;
  while (H5Iget_type(found.object) == H5I_GROUP) {
    const std::vector<FrameColumn> columns = frame_columns(found.object);
    if (parts.empty())
      return columns.size() == 1 && is_series(found.object) ? open_column(found.object, columns[0])
                                                            : std::move(found);
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), &FrameColumn::name);
    if (const NameMatch match = match_name(parts, names); match.parts == parts.size())
      return open_column(found.object, columns[match.index]);

    const bool is_link = H5Lexists(found.object, parts[0].c_str(), H5P_DEFAULT) > 0;
    names = is_link ? std::vector{parts[0]} : links_of(found.object);
    const NameMatch match = match_name(parts, names);
    if (match.parts == 0) {
      const std::string near = knode::detail::near_miss(parts[0], names_in(found.object));
      const std::string group = join({all.begin(), all.end() - std::ssize(parts)}, "/");
      throw InputError(text("there is no '", parts[0], "'", near, near.empty() ? "; " : " (",
                            group.empty() ? "the file" : "/" + group,
                            " holds: ", list_contents(found.object), near.empty() ? "" : ")",
                            is_pandas(found.object) ? of_frames : ""));
    }
    found.object = open_link(found.object, names[match.index]);
    parts = parts.subspan(match.parts);
  }
  found.fields.assign(parts.begin(), parts.end());
  return found;
}

}  // namespace knode::io::detail
