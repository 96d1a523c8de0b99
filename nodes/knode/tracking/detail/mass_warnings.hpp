#pragma once

#include <knode/graph/graph.hpp>

#include <string>
#include <vector>

namespace knode::detail::tracking {

/// The masses are meant to be in GeV. This returns a warning for each common particle whose mass
/// seems to have been given in MeV instead.
std::vector<std::string> mass_warnings(const HostArray& masses);

/// These attach those warnings to the node of `result`, so that all that depends on it gives them.
void add_mass_warnings(const Value& result, double mass);
void add_mass_warnings(const Value& result, const Value& masses);

}  // namespace knode::detail::tracking
