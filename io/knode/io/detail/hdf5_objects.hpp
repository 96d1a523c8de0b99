#pragma once

// What an open HDF5 object holds. Errors do not name the file.

#include <knode/io/detail/hdf5_handle.hpp>

#include <algorithm>
#include <optional>

namespace knode::io::detail {

/// What one of HDF5's functions that fill a buffer with a name gives for these arguments.
template <class Get, class... Arguments>
std::string name_from(Get get, const Arguments&... arguments) {
  std::string name(std::max<ssize_t>(get(arguments..., nullptr, 0), 0), '\0');
  if (!name.empty()) get(arguments..., name.data(), name.size() + 1);
  return name;
}

/// Follows a path, and notes each file that it leads through. If that fails, the handle is
/// invalid, and `cause` gets the reason unless it is null.
Handle open_object(hid_t location, const std::string& path, std::string* cause = nullptr);

/// In alphabetical order.
std::vector<std::string> links_of(hid_t group);
/// None unless the type is a compound.
std::vector<std::string> fields_of(hid_t type);
Shape shape_of(hid_t dataset);

/// Nothing is read if the size is 0.
void read_selection(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, Index size,
                    void* values);
/// Of fixed or variable length, or integers in their place.
std::vector<std::string> texts_of(hid_t dataset);

/// These are empty if there is no attribute of that name.
std::optional<std::string> text_attribute(hid_t object, const std::string& name);
std::optional<std::vector<double>> number_attribute(hid_t object, const std::string& name);

}  // namespace knode::io::detail
