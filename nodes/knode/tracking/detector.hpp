#pragma once

#include <knode/core/numbers.hpp>
#include <knode/tracking/tracks.hpp>

namespace knode {

/// By default silicon.
struct Material {
  double radiation_length = 9.370;  ///< cm
  double density = 2.329;           ///< g / cm^3
  double z_over_a = 0.49848;        ///< mol / g
  double excitation = 173;          ///< the mean excitation energy, in eV

  /// air, aluminium, beryllium, carbon, copper, iron, lead, polystyrene or silicon, with the
  /// Particle Data Group's figures. Carbon is graphite, and air is dry, at 20 C and 1 atm.
  static Material named(std::string_view name);
};

/// A thin plane, a disc, or a cylinder about the z axis. On a cylinder, u is r phi and v is z.
struct Layer {
  Plane plane;
  /// In cm, along the plane's u and v. What it does not measure is infinite.
  std::array<double, 2> resolution{infinity, infinity};
  double thickness = 0;  ///< cm
  Material material;
  /// If it is above 0, the layer is a cylinder of this radius in cm, and its plane is not used.
  double radius = 0;
  /// The range that a cylinder covers in z, or a plane in the distance from its origin.
  std::array<double, 2> extent{-infinity, infinity};
  /// For a plane: its resolutions are around its origin and away from it, not along u and v.
  bool polar = false;
};

/// What the kernels and nodes take as a detector, with a Layer's numbers in a row: [layers, 20], or
/// [layers, 16] if the last three members of all layers have their defaults.
HostArray detector_table(const std::vector<Layer>& layers);
/// The layers of such a table.
std::vector<Layer> detector_layers(const HostArray& table);

/// In GeV.
inline constexpr double pion_mass = 0.13957039;

namespace detail::tracking {

inline constexpr Index layer_size = 16, shaped_layer_size = 20, max_layers = 1 << 24;

/// Returns the number of layers.
Index check_detector(std::string_view function, const Shape& table);
void check_mass(std::string_view function, double mass);

}  // namespace detail::tracking
}  // namespace knode
