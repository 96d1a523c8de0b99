#pragma once

// The response of a detector to histograms of energy. The bins lie along the last axis.

#include <knode/graph/registry.hpp>

namespace knode {

enum class Smearing {
  integral,  ///< a Gaussian's integral over each bin
  /// The Gaussian's density at the bin's centre times the bin's width, as in GNA. Entries below
  /// 1e-10 are 0. This conserves the number of events only if sigma is above about half a bin.
  centers
};

/// Computes the matrix [true bin, seen bin] that smears each bin by a Gaussian about its centre.
/// `sigma` has an element for each bin. Events that are smeared beyond the edges are lost.
void resolution_matrix(const Context& context, const ConstArrayRef& edges,
                       const ConstArrayRef& sigma, const ArrayRef& out,
                       Smearing method = Smearing::integral);

/// Adds the same operation to a graph, where `sigma` may also be a scalar. It has no derivative
/// with respect to `edges`.
Value resolution_matrix(const Value& edges, const Operand& sigma,
                        Smearing method = Smearing::integral);

/// Returns E sqrt(a^2 + b^2 / E + c^2 / E^2) at the bins' centres.
Value calorimeter_sigma(const Value& edges, const Operand& a, const Operand& b, const Operand& c);

/// Returns the histograms smeared with a matrix from `resolution_matrix`.
Value energy_resolution(const Value& in, const Value& matrix);

/// Returns the histograms of `scale` times the energy, in the same bins. `scale` broadcasts against
/// the histograms. For example, the shape [8, 1] gives each row of an array [8, bins] its own
/// scale.
Value energy_scale(const Value& in, const Value& edges, const Operand& scale);
/// Returns the histograms of `scale` times f(E), where f is the increasing polyline through (knots,
/// curve). Energies beyond the knots are dropped.
Value energy_scale(const Value& in, const Value& edges, const Operand& scale, const Value& knots,
                   const Value& curve);

namespace detail::spectra {
void add_response_ops(Registry& registry);
}

}  // namespace knode
