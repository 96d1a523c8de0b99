#pragma once

// A field map as a table with x, y, z, Bx, By and Bz in each row, in any order of the rows.

#include <knode/io/detail/text_file.hpp>
#include <knode/io/field_file.hpp>

#include <string_view>

namespace knode::io::detail {

/// Whether one of the first lines and the next could be such rows.
bool has_node_rows(std::string_view content);

/// Throws a SettingError, for its line.
FieldMap read_node_table(std::string_view content, const MapOptions& options,
                         std::vector<LineWarning>& warnings);

}  // namespace knode::io::detail
