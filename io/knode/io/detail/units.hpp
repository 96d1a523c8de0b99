#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace knode::io::detail {

/// Maps the name of a unit to its size in knode's own unit, which is cm, rad, GeV/c or tesla.
using Units = std::map<std::string, double, std::less<>>;

const Units& length_units();
const Units& angle_units();
const Units& momentum_units();
const Units& field_units();

/// Returns the size of the unit that a dataset's attribute `units` names, or nothing if there is no
/// such attribute. Throws if the unit is not among `units`.
std::optional<double> unit_of(const std::filesystem::path& file, const std::string& path,
                              const Units& units);

}  // namespace knode::io::detail
