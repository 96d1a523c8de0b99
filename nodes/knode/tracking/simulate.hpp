#pragma once

// A fast simulation, for examples and for studies of a layout. What is drawn for a track or an
// event depends on the seed and on its number alone.

#include <knode/tracking/detector.hpp>

#include <numbers>

namespace knode {

/// Ranges are [lowest, highest].
struct GunOptions {
  Index events = 1;
  std::array<Index, 2> tracks{1, 1};  ///< in an event
  Point vertex{}, spread{};           ///< the mean and the sigmas, in cm
  std::array<double, 2> momentum{1, 1};
  /// In radians; directions are uniform in solid angle.
  std::array<double, 2> theta{0, std::numbers::pi}, phi{0, 2 * std::numbers::pi};
  std::uint64_t seed = 0;
};

struct Particles {
  HostArray position, momentum, charge;  ///< of each track; the charge is 1 or -1
  HostArray offsets, vertex;             ///< of each event
};

Particles particle_gun(const GunOptions& options);

struct DecayOptions {
  double mass;                                         ///< of the parents, in GeV
  std::array<double, 2> masses{pion_mass, pion_mass};  ///< of the positive and the negative track
  double ctau = 0;                                     ///< the parents' mean life times c, in cm
  std::uint64_t seed = 0;
};

/// Neutral parents with these positions and momenta, [n, 3] each, fly straight and decay alike in
/// all directions of their own frame. Each gives an event of two tracks, of which the first is
/// positive.
Particles two_body_decay(const HostArray& position, const HostArray& momentum,
                         const DecayOptions& options);

struct SimulationOptions {
  double mass = pion_mass;
  double efficiency = 1;  ///< of each layer
  std::uint64_t seed = 0;
  StepOptions steps;
};

template <class Array>
struct SimulatedHits {
  Array hits;   ///< [n, layers, 2]; NaN for none
  Array state;  ///< [n, 5]: the true track on its way into the first layer
};

/// Takes each track through those layers, in their order, that it comes to. They scatter it as a
/// Gaussian, and take the mean energy loss. A track has half a turn to come to a cylinder or a
/// disc. The state may be null.
void simulate_hits(const Context& context, const Field& field, const ConstArrayRef& detector,
                   const Tracks<ConstArrayRef>& tracks, const SimulationOptions& options,
                   const SimulatedHits<ArrayRef>& results);

SimulatedHits<Value> simulate_hits(const Field& field, const Value& detector,
                                   const Tracks<Value>& tracks,
                                   const SimulationOptions& options = {});

}  // namespace knode
