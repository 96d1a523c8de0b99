#pragma once

// A graph computes in doubles, which hold integers exactly only up to 2^53.

#include <knode/core/host_array.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>
#include <optional>

namespace knode::io::detail {

/// The first integer among some rows of a dataset that has changed on its way into `rows`.
std::optional<std::string> rounded_integer(const std::filesystem::path& file,
                                           const std::string& path, Index first_row,
                                           const HostArray& rows);
/// The first of these that would change.
std::optional<std::string> rounded_integer(const std::vector<Index>& integers);

/// The same for a number or a list in a job.
std::optional<std::string> rounded_integer(const Setting& literal);

}  // namespace knode::io::detail
