#pragma once

// A graph computes in doubles, which hold integers exactly only up to 2^53.

#include <knode/core/host_array.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>
#include <optional>

namespace knode::io::detail {

/// Returns the first integer that was rounded when `rows` was read from the dataset, if any.
std::optional<std::string> rounded_integer(const std::filesystem::path& file,
                                           const std::string& path, Index first_row,
                                           const HostArray& rows);
/// Returns the first of these integers that a double would round, if any.
std::optional<std::string> rounded_integer(const std::vector<Index>& integers);

/// Returns the first such integer in a number or a list of a job, if any.
std::optional<std::string> rounded_integer(const Setting& literal);

}  // namespace knode::io::detail
