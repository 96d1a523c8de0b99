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

  /// silicon, beryllium, aluminium, copper or polystyrene, with the Particle Data Group's figures.
  static Material named(std::string_view name);
};

/// A thin plane without edges.
struct Layer {
  Plane plane;
  /// In cm, along the plane's u and v. What it does not measure is infinite.
  std::array<double, 2> resolution{infinity, infinity};
  double thickness = 0;  ///< cm
  Material material;
};

/// What the kernels and nodes take as a detector: [layers, 16], with a Layer's numbers in a row.
HostArray detector_table(const std::vector<Layer>& layers);

/// In GeV.
inline constexpr double pion_mass = 0.13957039;

namespace detail::tracking {

inline constexpr Index layer_size = 16, max_layers = 1 << 24;

/// Returns the number of layers.
Index check_detector(std::string_view function, const Shape& table);
void check_mass(std::string_view function, double mass);

}  // namespace detail::tracking
}  // namespace knode
