#pragma once

#include <knode/core/host_array.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace knode {

/// Which part of a Cartesian map is stored, and the signs of (Bx, By, Bz) in its mirror images.
enum class Symmetry {
  none,
  dipole,    ///< x, y >= 0; (-, +, +) at -x and (-, +, -) at -y
  solenoid,  ///< x, y >= 0; (-, +, +) at -x and (+, -, +) at -y
  trans,     ///< x >= 0; (-, +, +) at -x
  sym3       ///< x, y, z >= 0; as a dipole, and (+, +, -) at -z
};

/// From its name in any case, or from PandaRoot's and CbmRoot's `nosym` and `sym2`.
Symmetry parse_symmetry(std::string_view word);
std::string symmetry_name(Symmetry symmetry);

/// A magnetic field in tesla, on evenly spaced nodes in cm. The axes in use choose the grid:
///   x, y, z     b is [x, y, z, 3], of (Bx, By, Bz)
///   r, z        b is [r, z, 3], of (Br, Bphi, Bz), or [r, z, 2] without Bphi
///   r, phi, z   b is [r, phi, z, 3]; phi is in radians, and covers a whole fraction of a turn
struct FieldMap {
  static constexpr Index max_nodes = Index{1} << 28;

  std::vector<double> x, y, r, phi, z;
  HostArray b;
  Symmetry symmetry = Symmetry::none;

  /// Throws an InputError that names the member which does not fit.
  void check() const;
};

/// A smooth map with the grid, the symmetry and about the strength of PANDA's forward dipole:
/// 80 x 52 x 131 nodes from z = 342 to 602, with By = 1 T at z = 472.
FieldMap example_dipole();

namespace detail::field {

/// Whether the symmetry has an image at negative x, y or z, for an `axis` of 0, 1 or 2.
bool is_mirrored(Symmetry symmetry, int axis);

/// The angle after which a map with this axis repeats. Its last node is there, or one step before.
double period_of(const std::vector<double>& phi);

}  // namespace detail::field
}  // namespace knode
