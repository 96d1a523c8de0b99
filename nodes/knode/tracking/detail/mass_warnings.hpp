#pragma once

#include <string>
#include <vector>

namespace knode::detail::tracking {

/// Returns a warning if a mass, which is meant to be in GeV, looks like that of a common particle
/// in MeV. Otherwise the list is empty.
std::vector<std::string> mass_warnings(double mass);

}  // namespace knode::detail::tracking
