#pragma once

// A fast simulation, for examples and for studies of a detector's layout. The random numbers of a
// track or an event depend only on the seed and on the number of that track or event.

#include <knode/tracking/detector.hpp>

#include <numbers>

namespace knode {

/// The settings of `particle_gun`. Each range is [lowest, highest].
struct GunOptions {
  Index events = 1;
  std::array<Index, 2> tracks{1, 1};  ///< the number of tracks in an event
  Point vertex{}, spread{};           ///< the vertex's mean and standard deviations, in cm
  std::array<double, 2> momentum{1, 1};
  /// The ranges of the angles, in radians. Within them, directions are uniform in solid angle.
  std::array<double, 2> theta{0, std::numbers::pi}, phi{0, 2 * std::numbers::pi};
  std::uint64_t seed = 0;
};

struct Particles {
  HostArray position, momentum, charge;  ///< of each track; the charge is 1 or -1
  HostArray offsets, vertex;             ///< of each event
};

/// Draws events on the host. The tracks of each event start from a common vertex.
Particles particle_gun(const GunOptions& options);

struct DecayOptions {
  double mass;                                         ///< of the parents, in GeV
  std::array<double, 2> masses{pion_mass, pion_mass};  ///< of the positive and the negative track
  double ctau = 0;                                     ///< the parents' mean life times c, in cm
  std::uint64_t seed = 0;
};

/// Lets neutral parents decay, whose positions and momenta have the shape [n, 3]. Each parent flies
/// straight, and decays isotropically in its rest frame. It gives an event of two tracks, of which
/// the first is positive.
Particles two_body_decay(const HostArray& position, const HostArray& momentum,
                         const DecayOptions& options);

struct SimulationOptions {
  double mass = pion_mass;
  double efficiency = 1;  ///< the probability that a layer records a hit
  std::uint64_t seed = 0;
  StepOptions steps;
};

template <class Array>
struct SimulatedHits {
  Array hits;   ///< [n, layers, 2]; NaN for none
  Array state;  ///< [n, 5]: the true track on its way into the first layer
};

/// Takes each track through the layers in their order, and skips those that the track does not
/// reach. A layer scatters the track by a Gaussian angle, and takes the mean energy loss. A track
/// must reach a cylinder or a disc within half a turn. The result `state` may be null.
void simulate_hits(const Context& context, const Field& field, const ConstArrayRef& detector,
                   const Tracks<ConstArrayRef>& tracks, const SimulationOptions& options,
                   const SimulatedHits<ArrayRef>& results);

/// Adds the same simulation to the detector's graph, as a node without derivatives.
SimulatedHits<Value> simulate_hits(const Field& field, const Value& detector,
                                   const Tracks<Value>& tracks,
                                   const SimulationOptions& options = {});

}  // namespace knode
