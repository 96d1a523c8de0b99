#pragma once

// The invariant mass of the tracks of each vertex.

#include <knode/tracking/detail/vertex_data.hpp>

namespace knode::detail::tracking {

/// Each thread takes one event. Tracks with a weight below 0.5 do not count.
struct MassKernel {
  VertexData data;
  ResultRows mass, mass_error, total_momentum;

  KOKKOS_FUNCTION void operator()(Index event) const {
    const VertexEstimate& vertex = data.searches[event].estimate();
    const bool is_found = vertex.status == code(TrackStatus::ok);
    const Span tracks = data.tracks_of(event);
    Vector total, with_vertex;
    double energy = is_found ? 0 : not_a_number;
    double variance = 0;  // of half the mass's square
    // The first pass adds the momenta up, and the second their errors. They are correlated only
    // through the vertex.
    KNODE_NO_UNROLL
    for (int pass = 0; is_found && pass < 2; ++pass) {
      KNODE_NO_UNROLL
      for (Index i = tracks.first; i < tracks.end; ++i) {
        if (data.event_of[i] != event || data.uses[i] != TrackUse::taken) continue;
        double weight = 0;
        const RefittedMomentum track = data.refit(i, weight);
        if (weight < 0.5) continue;
        const double own_mass = data.mass_of(i, event);
        const double own_energy = root(dot(track.momentum, track.momentum) + own_mass * own_mass);
        if (pass == 0) {
          total += track.momentum;
          energy += own_energy;
          continue;
        }
        const Vector gradient = track.momentum * over(energy, own_energy) - total;
        const auto slope = [&](int, int m) { return dot(gradient, track.by_parameter[m]); };
        variance += transformed<1>(slope, track.covariance)(0, 0);
        if (data.tracks.lacks_momentum(Row::of(i, data.n))) variance = infinity;
        each<3>([&](int m) { with_vertex += track.with_vertex[m] * slope(0, m); });
      }
    }
    variance += dot(with_vertex, vertex.covariance * with_vertex);
    const Row row = Row::of(event, data.events);
    const double square = energy * energy - dot(total, total);
    const double result = Kokkos::sqrt(square < 0 ? 0 : square);
    if (mass) *mass[row] = result;
    if (mass_error) *mass_error[row] = Kokkos::sqrt(most(variance, 0.0)) / result;
    if (total_momentum) store3(total_momentum[row], total * (is_found ? 1 : not_a_number));
  }
};

}  // namespace knode::detail::tracking
