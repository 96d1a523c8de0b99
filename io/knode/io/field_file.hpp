#pragma once

#include <knode/field/field_map.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {

/// Reads and checks a map in HDF5, or in the ASCII form of PandaRoot or CbmRoot. docs/fields.md
/// describes them.
FieldMap read_field_map(const std::filesystem::path& file);

void write_field_map(OutputFile& file, const FieldMap& map);

}  // namespace knode::io
