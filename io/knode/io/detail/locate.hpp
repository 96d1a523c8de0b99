#pragma once

#include <knode/io/detail/hdf5_objects.hpp>

namespace knode::io::detail {

/// Where a path leads.
struct Located {
  struct Column {
    Index index, of;
  };

  Handle object;
  std::vector<std::string> fields;  ///< the parts of the path that go on inside a dataset
  std::optional<Column> column;     ///< in a block of pandas
};

Located locate(hid_t file, const std::string& path);

/// The names that a path can go on with: for a frame of pandas, its columns.
std::vector<std::string> names_in(hid_t group);
/// The first of the paths under a group, for a message.
std::string contents(hid_t group);

/// The name that the first parts of a path spell. A slash in a name may be written as it is, or as
/// `path_part` does.
struct NameMatch {
  std::size_t index = 0, parts = 0;  ///< no parts if there is none
};
NameMatch match_name(std::span<const std::string> parts, const std::vector<std::string>& names);

}  // namespace knode::io::detail
