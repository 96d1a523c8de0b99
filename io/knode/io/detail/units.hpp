#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace knode::io::detail {

/// What each is in knode's own unit.
using Units = std::map<std::string, double, std::less<>>;

const Units& length_units();
const Units& angle_units();
const Units& momentum_units();
const Units& field_units();

/// What a dataset's attribute `units` says, if it has one. Throws for any other unit.
std::optional<double> unit_of(const std::filesystem::path& file, const std::string& path,
                              const Units& units);

}  // namespace knode::io::detail
