#pragma once

#include <knode/core/host_array.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace knode::io {

/// Reads an HDF5 dataset of any numeric type as doubles. The path may go on into a field of a
/// compound dataset, as in "/events/mass".
HostArray read_dataset(const std::filesystem::path& file, const std::string& path);

/// The names in a group of an HDF5 file, in alphabetical order.
std::vector<std::string> list_group(const std::filesystem::path& file,
                                    const std::string& group = "/");

/// Of the library in use.
std::string hdf5_version();

}  // namespace knode::io
