#pragma once

#include <knode/io/detail/text_file.hpp>
#include <knode/io/field_file.hpp>

#include <array>
#include <string_view>

namespace knode::io::detail {

/// What the lines above a table of grid nodes say about its columns.
struct NodeHeader {
  /// For x, y, z, Bx, By and Bz: the index of the column, and the size of its unit in cm or tesla.
  std::array<std::size_t, 6> columns{0, 1, 2, 3, 4, 5};
  std::array<double, 6> units{1, 1, 1, 1, 1, 1};
  /// The number of nodes, if the header gives it as Opera's does.
  std::optional<double> nodes;
  std::vector<LineWarning> warnings;  ///< for the units that are assumed

  /// Parses the lines above rows of `width` numbers. Throws a SettingError with the line of a
  /// fault.
  NodeHeader(std::string_view lines, std::size_t width, const MapOptions& options);
};

}  // namespace knode::io::detail
