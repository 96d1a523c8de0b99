#pragma once

#include <knode/io/detail/json.hpp>
#include <knode/workspace/detail/specification.hpp>

namespace knode::io::detail {

/// Checks a workspace, and gives its parameters their defaults and the settings of a measurement.
/// An empty name chooses the first measurement.
knode::detail::workspace::Specification read_specification(const JsonValue& workspace,
                                                           const std::string& measurement,
                                                           std::vector<std::string>& warnings);

/// Refuses a `version` other than the one that knode reads.
void check_version(const JsonValue& document);

}  // namespace knode::io::detail
