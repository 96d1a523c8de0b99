#pragma once

// Composite Gauss-Legendre rules whose panels follow the features of a function.

#include <knode/graph/graph.hpp>

namespace knode::detail::density {

struct Rule {
  int order;         ///< the points in each panel
  int equal_panels;  ///< how many panels the range would have without any feature
  int peak_panels;   ///< how many each peak adds
  /// Whether the points crowd towards the two ends as they do towards a root.
  bool crowds_ends;
};

/// The places where a function changes quickly. Each Value has either the same numbers for all rows
/// of the mesh, or its own numbers for each row.
struct PanelInputs {
  /// The places of `count` kinks for each row.
  struct Kinks {
    Value places;
    Index count;
  };

  Value low, high;
  /// The centre and the width of each peak. Around a peak, the panels' edges are equally spaced in
  /// asinh((x - centre) / width).
  std::vector<std::pair<Value, Value>> peaks;
  std::vector<Kinks> kinks;
  /// Kinks at which the function behaves like a square root. In the panels that end there, the
  /// distance from the root is the square of the variable of integration.
  std::vector<Value> roots;

  static constexpr int most_arrays = 128;
};

/// The shape of each array is that of the rows, with one more axis.
struct Panels {
  Value points, weights, edges;
};

/// Adds a node that computes a mesh for each of the rows. The results count as constants in a
/// derivative, since an integral does not depend on its mesh.
Panels add_panels(const PanelInputs& inputs, const Shape& rows, const Rule& rule);

}  // namespace knode::detail::density
