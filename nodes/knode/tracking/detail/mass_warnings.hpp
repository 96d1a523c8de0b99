#pragma once

#include <knode/graph/graph.hpp>

#include <string>
#include <vector>

namespace knode::detail::tracking {

/// Returns a warning for each common particle whose mass in MeV is among these masses, which are
/// meant to be in GeV.
std::vector<std::string> mass_warnings(const HostArray& masses);

/// These make everything that uses the node of `result` give the warnings about its masses.
void add_mass_warnings(const Value& result, double mass);
void add_mass_warnings(const Value& result, const Value& masses);

}  // namespace knode::detail::tracking
