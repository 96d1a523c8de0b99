#pragma once

#include <knode/field/field_map.hpp>

#include <filesystem>
#include <map>

namespace knode::io::detail {

/// What each is in knode's own unit.
using Units = std::map<std::string, double, std::less<>>;
const Units& field_units();

/// PandaRoot's or CbmRoot's. An error names the line.
FieldMap read_ascii_map(const std::filesystem::path& file);

}  // namespace knode::io::detail
