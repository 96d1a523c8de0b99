#pragma once

// Rejection sampling from any normalised density. The envelope is constant in each cell of a grid,
// and is found from trial points. If the density at a proposal exceeds the envelope, the envelope
// is raised and all events are drawn again. The share of the proposals that are accepted must also
// agree with the envelope's volume. A disagreement reveals a peak that no point has hit.

#include <knode/graph/graph.hpp>

#include <cstdint>

namespace knode::detail::density {

/// A density as a graph of its own. Its externals are placeholders without memory.
struct SampledDensity {
  Graph graph;
  /// The values that stand for the node's `inputs`.
  std::vector<Value> inputs;
  /// A vector of proposals for each axis, and one with the row of conditions for each proposal.
  std::vector<Value> coordinates;
  Value density;
};

struct Sampling {
  struct Axis {
    Value edges;  ///< of its cells
    /// Whether neighbouring cells have similar densities.
    bool is_smooth;
  };

  std::shared_ptr<const SampledDensity> density;
  std::vector<Value> inputs;
  std::vector<Axis> axes;
  Index rows;
  std::uint64_t seed;
  /// Scalars: the number of the toy, the number of events, and the rows of conditions.
  Value toy, size, conditions;
  /// Whether the size is only the mean of a Poisson number. Each event then takes a random row of
  /// the conditions, and otherwise event i takes row i.
  bool is_poisson;
};

/// Adds a node that draws the events. Its first ports are the events' coordinates and their rows of
/// conditions. The last port has a random number between 0 and 1 for each event, and -1 in the
/// spare rows.
Value add_sampler(const Sampling& sampling);

}  // namespace knode::detail::density
