#pragma once

#include <knode/core/detail/units.hpp>

#include <filesystem>
#include <optional>
#include <string>

namespace knode::io::detail {

using knode::detail::length_units;
using knode::detail::Units;

const Units& angle_units();
const Units& momentum_units();
const Units& field_units();

/// Returns the size of the unit that a dataset's attribute `units` names, or nothing if there is no
/// such attribute. Throws if the unit is not among `units`.
std::optional<double> unit_of(const std::filesystem::path& file, const std::string& path,
                              const Units& units);

}  // namespace knode::io::detail
