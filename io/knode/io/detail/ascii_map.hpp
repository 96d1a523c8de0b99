#pragma once

#include <knode/io/field_file.hpp>

#include <filesystem>

namespace knode::io::detail {

/// Reads a field map in the format of PandaRoot or CbmRoot, or from a table of grid nodes. An error
/// names the line.
FieldMap read_ascii_map(const std::filesystem::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings);

/// Returns true if the file starts with a symmetry, followed by a unit or a number. A file that is
/// named like a CSV file must have the whole header of a map.
bool starts_like_ascii_map(const std::filesystem::path& file);

}  // namespace knode::io::detail
