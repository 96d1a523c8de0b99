#pragma once

#include <knode/core/host_array.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace knode::io {

/// Reads an HDF5 dataset of any numeric type as doubles. The path may go on into a field of a
/// compound dataset, as in "/events/mass".
HostArray read_dataset(const std::filesystem::path& file, const std::string& path);

/// The length of a dataset that has one number in each row; empty for any other shape.
std::optional<Index> column_length(const std::filesystem::path& file, const std::string& path);
/// Reads only these rows of a dataset's first axis.
HostArray read_rows(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count);

/// The names in a group of an HDF5 file, in alphabetical order.
std::vector<std::string> list_group(const std::filesystem::path& file,
                                    const std::string& group = "/");

/// Of the library in use.
std::string hdf5_version();

}  // namespace knode::io
