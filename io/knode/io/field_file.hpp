#pragma once

#include <knode/field/field_map.hpp>
#include <knode/io/output_file.hpp>

#include <optional>

namespace knode::io {

/// Options for reading a field map from a text file.
struct MapOptions {
  /// The units of a table of grid nodes, such as "mm" and "kG". They override any units that the
  /// file names.
  std::optional<std::string> length_unit, field_unit;
  /// The file's encoding, by a name that iconv knows, such as "WINDOWS-1251". Without a name, the
  /// encoding is detected as docs/files.md describes.
  std::optional<std::string> encoding;
};

/// Reads a field map and checks it. The file may be HDF5, the ASCII format of PandaRoot or CbmRoot,
/// or a table with a row for each grid node, as Opera writes it. docs/fields.md describes the
/// formats.
FieldMap read_field_map(const std::filesystem::path& file);
/// Reads a field map with these options, and appends a line to `warnings` for each unit that had to
/// be assumed.
FieldMap read_field_map(const std::filesystem::path& file, const MapOptions& options,
                        std::vector<std::string>& warnings);

/// Checks the map, and writes it in the HDF5 layout that `read_field_map` reads.
void write_field_map(OutputFile& file, const FieldMap& map);

}  // namespace knode::io
