#pragma once

#include <knode/io/detail/hdf5_objects.hpp>

namespace knode::io::detail {

/// The HDF5 object that a path leads to, and the part of that object which the path selects.
struct Location {
  struct Column {
    Index index, of;
  };

  Handle object;
  std::vector<std::string> fields;  ///< the parts of the path that continue inside a dataset
  std::optional<Column> column;     ///< the column within a pandas block
};

/// Follows a path from the root of a file. Throws an InputError if the path leads nowhere.
Location locate(hid_t file, const std::string& path);

/// Returns the names with which a path can continue. For a pandas frame, those are its columns.
std::vector<std::string> names_in(hid_t group);
/// Returns the first few paths under a group, as a list for an error message.
std::string list_contents(hid_t group);

/// The name that matches the first parts of a path. A slash in a name may be written as it is, or
/// encoded as by `path_part`.
struct NameMatch {
  std::size_t index = 0, parts = 0;  ///< `parts` is 0 if no name matches
};
NameMatch match_name(std::span<const std::string> parts, const std::vector<std::string>& names);

}  // namespace knode::io::detail
