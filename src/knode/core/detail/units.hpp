#pragma once

#include <map>
#include <string>

namespace knode::detail {

/// Maps the name of a unit to its size in knode's own unit, which is cm, rad, GeV/c or tesla.
using Units = std::map<std::string, double, std::less<>>;

inline const Units& length_units() {
  static const Units units{{"cm", 1}, {"um", 1e-4}, {"mm", 0.1}, {"m", 100}};
  return units;
}

}  // namespace knode::detail
