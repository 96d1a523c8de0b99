#pragma once

#include <knode/field/field_map.hpp>
#include <knode/io/output_file.hpp>

#include <optional>

namespace knode::io {

/// For a map in text.
struct MapOptions {
  /// Of a table of nodes, such as "mm" and "kG". They replace any that the file names.
  std::optional<std::string> length_unit, field_unit;
  /// A name that iconv knows, such as "WINDOWS-1251". docs/files.md says what holds without one.
  std::optional<std::string> encoding;
};

/// Reads and checks a map in HDF5, in the ASCII form of PandaRoot or CbmRoot, or in a table with a
/// row for each node, as Opera writes it. docs/fields.md describes them.
FieldMap read_field_map(const std::filesystem::path& file);
/// `warnings` gets a line for each unit that had to be assumed.
FieldMap read_field_map(const std::filesystem::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings);

void write_field_map(OutputFile& file, const FieldMap& map);

}  // namespace knode::io
