#pragma once

// A field map as a table with x, y, z, Bx, By and Bz in each row, in any order of the rows.

#include <knode/io/detail/text_file.hpp>
#include <knode/io/field_file.hpp>

#include <string_view>

namespace knode::io::detail {

/// Returns true if one of the first lines, and the line after it, could be such rows.
bool has_node_rows(std::string_view content);

/// Reads such a table. Throws a SettingError with the line of a fault.
FieldMap read_node_table(std::string_view content, const MapOptions& options,
                         std::vector<LineWarning>& warnings);

}  // namespace knode::io::detail
