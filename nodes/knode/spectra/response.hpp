#pragma once

// What a detector does to histograms of energy, which lie along the last axis.

#include <knode/graph/registry.hpp>

namespace knode {

enum class Smearing {
  integral,  ///< a Gaussian's integral over each bin
  /// Its density at the bin's centre times the width, as GNA has it; entries below 1e-10 are 0.
  /// That keeps the number of events only while sigma is above about half a bin.
  centers
};

/// The matrix [true bin, seen bin] of a Gaussian about each bin's centre. `sigma` has an element
/// for each bin. What is smeared beyond the edges is lost.
void resolution_matrix(const Context& context, const ConstArrayRef& edges,
                       const ConstArrayRef& sigma, const ArrayRef& out,
                       Smearing method = Smearing::integral);

/// Here `sigma` may be a scalar too. It has no derivative with respect to `edges`.
Value resolution_matrix(const Value& edges, const Operand& sigma,
                        Smearing method = Smearing::integral);

/// E sqrt(a^2 + b^2 / E + c^2 / E^2) at the bins' centres.
Value calorimeter_sigma(const Value& edges, const Operand& a, const Operand& b, const Operand& c);

/// Histograms smeared with a resolution_matrix.
Value energy_resolution(const Value& in, const Value& matrix);

/// The histograms, in the same bins, of scale times the energy. `scale` broadcasts against the
/// histograms: [8, 1] gives each row of an array [8, bins] its own.
Value energy_scale(const Value& in, const Value& edges, const Operand& scale);
/// The same of scale times f(E), for the increasing polyline f through (knots, curve). Energies
/// beyond the knots are dropped.
Value energy_scale(const Value& in, const Value& edges, const Operand& scale, const Value& knots,
                   const Value& curve);

namespace detail::spectra {
void add_response_ops(Registry& registry);
}

}  // namespace knode
