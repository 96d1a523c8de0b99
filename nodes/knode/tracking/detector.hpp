#pragma once

#include <knode/core/numbers.hpp>
#include <knode/tracking/tracks.hpp>

namespace knode {

/// The properties of a layer's material. The defaults are those of silicon.
struct Material {
  double radiation_length = 9.370;  ///< cm
  double density = 2.329;           ///< g / cm^3
  double z_over_a = 0.49848;        ///< mol / g
  double excitation = 173;          ///< the mean excitation energy, in eV

  /// Returns the material of this name, with the Particle Data Group's figures, or throws an
  /// InputError. The names are air, aluminium, beryllium, carbon, copper, iron, lead, polystyrene
  /// and silicon. Carbon is graphite, and air is dry, at 20 C and 1 atm.
  static Material named(std::string_view name);
};

/// A thin plane, a disc, or a cylinder about the z axis. On a cylinder, u is r phi and v is z.
struct Layer {
  Plane plane;
  /// The errors of a hit along u and v, in cm. A coordinate that is not measured has an infinite
  /// one.
  std::array<double, 2> resolution{infinity, infinity};
  double thickness = 0;  ///< cm
  Material material;
  /// If the radius, in cm, is above 0, then the layer is a cylinder, and `plane` is not used.
  double radius = 0;
  /// The range of z that a cylinder covers, or the range of distances from its origin that a plane
  /// covers.
  std::array<double, 2> extent{-infinity, infinity};
  /// True if a plane's two resolutions are around its origin and away from it, and not along u and
  /// v.
  bool polar = false;
};

/// Checks the layers, and returns them as the table that the kernels and nodes take as a detector.
/// The table has a row for each layer. Its shape is [layers, 20], or [layers, 16] if `radius`,
/// `extent` and `polar` have their defaults in all layers.
HostArray detector_table(const std::vector<Layer>& layers);
/// Returns the layers of a table that `detector_table` has made.
std::vector<Layer> detector_layers(const HostArray& table);

/// The mass of the charged pion in GeV, which is the default mass of a track.
inline constexpr double pion_mass = 0.13957039;

namespace detail::tracking {

/// The two possible widths of a detector's table, and the largest number of its rows.
inline constexpr Index layer_size = 16, shaped_layer_size = 20, max_layers = 1 << 24;

/// Throws unless the shape is that of a detector's table. Returns the number of layers.
Index check_detector(std::string_view function, const Shape& table);
void check_mass(std::string_view function, double mass);

}  // namespace detail::tracking
}  // namespace knode
