#pragma once

#include <knode/io/field_file.hpp>

#include <filesystem>

namespace knode::io::detail {

/// PandaRoot's or CbmRoot's, or a table of nodes. An error names the line.
FieldMap read_ascii_map(const std::filesystem::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings);

/// With a symmetry, and then a unit or a number. A CSV file needs the whole header.
bool starts_like_ascii_map(const std::filesystem::path& file);

}  // namespace knode::io::detail
