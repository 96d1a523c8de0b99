#pragma once

// A quadrature rule for each observable that integrates all of a model's shapes at once.

#include <knode/pdf/detail/plan.hpp>

namespace knode::detail::pdf {

/// A piece of an observable's range, with the nodes of a Gauss-Legendre rule.
struct Panel {
  static constexpr int nodes = 8, numbers = 4;

  struct Node {
    double x, weight;
  };

  double low, high;
  /// With -1 or 1, the rule is applied to the square root of the distance from the low or the high
  /// end. That integrates a threshold such as that of the Argus shape accurately. It is 0 for the
  /// plain rule.
  double singular_end;
  /// The largest error of a normalised shape's integral over the panel.
  double error;

  KNODE_INLINE Node node(int k) const {
    constexpr double roots[] = {0.183434642495649805, 0.525532409916328986, 0.796666477413626740,
                                0.960289856497536232};
    constexpr double weights[] = {0.362683783378361983, 0.313706645877887287, 0.222381034453374471,
                                  0.101228536290376259};
    const int pair = k < 4 ? 3 - k : k - 4;
    const double u = (1 + (k < 4 ? -roots[pair] : roots[pair])) / 2, width = high - low;
    const double weight = width * weights[pair] / 2;
    if (singular_end < 0) return {low + width * u * u, 2 * u * weight};
    if (singular_end > 0) return {high - width * (1 - u) * (1 - u), 2 * (1 - u) * weight};
    return {low + width * u, weight};
  }
};
static_assert(sizeof(Panel) == Panel::numbers * sizeof(double));

struct PanelMesh {
  /// An array [observable, panel, Panel::numbers]. The panels are in rising order, and cover the
  /// fitted regions.
  Value panels;
  /// The number of panels in use for each observable.
  Value counts;
  /// The number of points in the product of all observables' rules.
  Value points;
  /// The largest error of a panel, relative to the probability of what is fitted.
  Value error;
};

/// Adds a node that computes the mesh. It cuts the ranges at the shapes' kinks and at the ends of
/// the sub-ranges. It then halves the worst panel until all panels are accurate, or the product of
/// the rules would have more than `most_points` points.
PanelMesh add_mesh(Graph& graph, const std::shared_ptr<const Plan>& plan, double most_points);

}  // namespace knode::detail::pdf
