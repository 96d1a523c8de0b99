#pragma once

// Functions that read the contents of an open HDF5 object. Their errors do not name the file.

#include <knode/io/detail/hdf5_handle.hpp>

#include <algorithm>
#include <optional>

namespace knode::io::detail {

/// Calls one of HDF5's functions that fill a buffer with a name, and returns that name.
template <class Get, class... Arguments>
std::string name_from(Get get, const Arguments&... arguments) {
  std::string name(std::max<ssize_t>(get(arguments..., nullptr, 0), 0), '\0');
  if (!name.empty()) get(arguments..., name.data(), name.size() + 1);
  return name;
}

/// Opens the object at a path, and records each file that the path leads through. On failure it
/// returns an invalid handle, and stores the reason in `cause` unless that is null.
Handle open_object(hid_t location, const std::string& path, std::string* cause = nullptr);

/// Returns the names of a group's links in alphabetical order.
std::vector<std::string> links_of(hid_t group);
/// Returns the names of a compound type's fields, and no names for any other type.
std::vector<std::string> fields_of(hid_t type);
Shape shape_of(hid_t dataset);

/// Reads the `size` selected elements into `values`, or throws an InputError. It reads nothing if
/// the size is 0.
void read_selection(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, Index size,
                    void* values);
/// Reads a dataset of strings of fixed or variable length. Integers become their decimal digits.
std::vector<std::string> texts_of(hid_t dataset);

/// These read an attribute, and return nothing if there is no attribute of that name.
std::optional<std::string> text_attribute(hid_t object, const std::string& name);
std::optional<std::vector<double>> number_attribute(hid_t object, const std::string& name);

}  // namespace knode::io::detail
