#pragma once

#include <knode/field/field.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>

namespace knode::io::detail {

/// Returns true if this input of a job is a magnetic field.
bool is_field(const Setting& input);

/// Returns the map file that the input names, or an empty path. `folder` is the job's folder.
std::filesystem::path field_file(const Setting& input, const std::filesystem::path& folder);

/// Makes the field that the input describes. Its map is read from `file`, unless that is empty.
Field make_field(const Setting& input, const std::filesystem::path& file,
                 std::vector<std::string>& warnings);

}  // namespace knode::io::detail
