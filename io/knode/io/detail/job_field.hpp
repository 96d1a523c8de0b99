#pragma once

#include <knode/field/field.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>

namespace knode::io::detail {

/// Whether this input of a job is a magnetic field.
bool is_field(const Setting& input);

/// The file that it names, if any. The job is in `folder`.
std::filesystem::path field_file(const Setting& input, const std::filesystem::path& folder);

/// The map comes from `file`, unless that is empty.
Field make_field(const Setting& input, const std::filesystem::path& file,
                 std::vector<std::string>& warnings);

}  // namespace knode::io::detail
