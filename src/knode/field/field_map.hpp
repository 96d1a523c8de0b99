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

/// Returns the symmetry of this name, in upper or lower case, or throws an InputError. It also
/// accepts PandaRoot's and CbmRoot's names `nosym` and `sym2`.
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

  /// Throws an InputError if the map is invalid. The message names the member that is wrong.
  void check() const;
};

/// Returns a smooth map with the grid, the symmetry and about the strength of PANDA's forward
/// dipole. It has 80 x 52 x 131 nodes from z = 342 to 602, and By = 1 T at z = 472.
FieldMap example_dipole();

namespace detail::field {

/// Returns whether the symmetry has an image at negative x, y or z, for an `axis` of 0, 1 or 2.
bool is_mirrored(Symmetry symmetry, int axis);

/// Returns the angle after which a map with this axis repeats. The last node must be at that angle,
/// or one step before it.
double period_of(const std::vector<double>& phi);

}  // namespace detail::field
}  // namespace knode
