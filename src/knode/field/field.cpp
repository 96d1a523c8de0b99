#include <knode/core/detail/text.hpp>
#include <knode/field/detail/field_store.hpp>
#include <knode/field/field.hpp>

#include <algorithm>
#include <cmath>

namespace knode {
namespace {

using namespace detail;
using namespace detail::field;

void check_finite(const char* what, std::span<const double> values) {
  for (const double value : values)
    require(std::isfinite(value), "a field's ", what, " must be finite, not ", value);
}

// An axis of a map, in increasing order.
struct MapAxis {
  double low = 0, high = 1;
  Index nodes = 1;
  bool reversed = false;
  /// The number of nodes that were added before the map's own, to fill the gap to its mirror image.
  Index added = 0;

  explicit MapAxis(const std::vector<double>& axis) {
    if (axis.empty()) return;
    std::tie(low, high) = std::minmax(axis.front(), axis.back());
    nodes = std::ssize(axis);
    reversed = axis.front() > axis.back();
  }

  double step() const { return (high - low) / static_cast<double>(nodes - 1); }
  // Returns whether the axis and its mirror image form one even grid, although there is no node at
  // 0.
  bool is_cell_centred() const { return std::abs(low / step() - 0.5) < 0.01; }

  // Adds nodes until the first is at or below 0.
  void reach_zero() {
    const double count = std::ceil(low / step());
    require(count <= FieldMap::max_nodes, "the gap between the map and its mirror image is ", count,
            " cells wide");
    added = static_cast<Index>(count);
    low -= count * step();
    nodes += added;
  }

  Index own_nodes() const { return nodes - added; }

  // Returns the index in the map at which a node is stored. An added node has the map's first node.
  // So has the node beyond the last, which closes a turn.
  Index stored(Index node) const {
    const Index own = std::max<Index>(node % nodes - added, 0);
    return reversed ? own_nodes() - 1 - own : own;
  }

  // Between the map's first node and its mirror image, a component that the mirror flips is linear
  // in the coordinate. Returns the factor on such a component at this node.
  double ramp(Index node) const {
    const auto at = [&](Index n) { return low + static_cast<double>(n) * step(); };
    return node < added ? at(node) / at(added) : 1;
  }
};

using MapAxes = std::array<MapAxis, 3>;

void set_mirrors(Grid& grid, Symmetry symmetry) {
  grid.dipole = symmetry == Symmetry::dipole || symmetry == Symmetry::sym3;
  for (int a = 0; a < 3; ++a) grid.axes[a].mirrored = is_mirrored(symmetry, a);
}

// A solenoid has no gap along its axis. Any other gap may be real, as between two magnets, unless
// it is just the one cell that a grid of cell centres leaves.
void fill_gaps(const Grid& grid, const FieldMap& map, MapAxes& axes) {
  for (int a = 0; a < 3; ++a) {
    const bool radial = a == 0 && grid.kind != Grid::Kind::cartesian;
    const bool mirrored = grid.axes[a].mirrored && grid.outside != Outside::wrap;
    if ((radial || mirrored) && axes[a].low > 0 &&
        (map.symmetry == Symmetry::solenoid || axes[a].is_cell_centred())) {
      axes[a].reach_zero();
    }
  }
  require(static_cast<double>(axes[0].nodes) * static_cast<double>(axes[1].nodes) *
                  static_cast<double>(axes[2].nodes) <=
              FieldMap::max_nodes,
          "with the gap to its mirror image, the map has more than ", FieldMap::max_nodes,
          " nodes");
}

// Returns whether a component changes its sign across the zero of an axis.
bool flips(const Grid& grid, int axis, int component) {
  if (grid.kind != Grid::Kind::cartesian) return grid.kind == Grid::Kind::axial && component < 2;
  return (axis == component) != (grid.dipole && axis == 1);
}

void set_axes(Grid& grid, const FieldMap& map, const MapAxes& axes) {
  const bool cartesian = grid.kind == Grid::Kind::cartesian;
  for (int a = 0; a < 3; ++a) {
    GridAxis& axis = grid.axes[a];
    const auto [low, high, nodes, reversed, added] = axes[a];
    axis.first = low;
    axis.cells = static_cast<int>(std::max<Index>(nodes - 1, 1));
    axis.per_cm = axis.cells / (high - low);
    if (!cartesian && a == 1) {
      if (map.phi.empty()) continue;
      const double period = period_of(map.phi);
      axis.cells = static_cast<int>(std::round(period * axis.per_cm));
      axis.per_cm = axis.cells / period;
      axis.periodic = true;
      continue;
    }
    const bool radial = !cartesian && a == 0;
    if (!radial) grid.planes[a] = {axis.per_cm, (grid.origin[a] + low) * axis.per_cm};
    axis.periodic = grid.outside == Outside::wrap && !radial;
    if (grid.outside != Outside::zero) continue;
    grid.has_gap |= (radial || axis.mirrored) && low > 0;
    if (radial) {
      grid.slabs[a] = {Slab::Coordinate::radial, low > 0 ? low * low : -infinity, high * high};
    } else if (axis.mirrored && low > 0) {
      grid.slabs[a] = {Slab::Coordinate::squared, low * low, high * high};
    } else {
      grid.slabs[a] = {Slab::Coordinate::plain, axis.mirrored ? -high : low, high};
    }
  }
}

std::vector<FieldNode> nodes_of(const Grid& grid, const FieldMap& map, const MapAxes& axes,
                                double scale) {
  const Index components = map.b.shape()[map.b.shape().rank() - 1];
  std::vector<FieldNode> nodes;
  nodes.reserve(axes[0].nodes * (grid.axes[1].cells + 1) * axes[2].nodes);
  for (Index i = 0; i < axes[0].nodes; ++i) {
    for (Index j = 0; j <= grid.axes[1].cells; ++j) {
      const Index row =
          (axes[0].stored(i) * axes[1].own_nodes() + axes[1].stored(j)) * axes[2].own_nodes();
      for (Index k = 0; k < axes[2].nodes; ++k) {
        const double* b = map.b.data() + (row + axes[2].stored(k)) * components;
        const Point stored{b[0], components == 3 ? b[1] : 0, b[components - 1]};
        const Point ramps{axes[0].ramp(i), axes[1].ramp(j), axes[2].ramp(k)};
        FieldNode& node = nodes.emplace_back();
        for (int c = 0; c < 3; ++c) {
          double value = scale * stored[c];
          for (int a = 0; a < 3; ++a) value *= flips(grid, a, c) ? ramps[a] : 1;
          node.b[c] = static_cast<float>(value);
        }
      }
    }
  }
  return nodes;
}

// Sets the grid's `cell` and `longest_step`. The field varies on a scale of at least sqrt(|B| /
// |B''|). A step of half that length samples every feature, so the estimate of its error can be
// trusted.
void set_lengths(Grid& grid, const std::vector<FieldNode>& nodes) {
  float strongest = 0;
  for (const FieldNode& node : nodes) {
    for (const float b : node.b) strongest = std::max(strongest, std::abs(b));
  }
  require(std::isfinite(strongest), "the scaled field is too strong for single precision");
  grid.cell = 0;
  Index stride = 1;
  for (int a = 2; a >= 0; stride *= grid.axes[a--].cells + 1) {
    const GridAxis& axis = grid.axes[a];
    double edge = 1 / axis.per_cm;
    if (a == 1 && grid.kind == Grid::Kind::axial) continue;
    if (a == 1 && grid.kind == Grid::Kind::cylindrical)
      edge *= grid.axes[0].first + grid.axes[0].cells / grid.axes[0].per_cm / 2;
    float bend = 0;
    const Index line = stride * (axis.cells + 1);
    for (Index first = 0; first < std::ssize(nodes); first += line) {
      for (Index n = first + stride; n < first + line - stride; ++n) {
        for (int c = 0; c < 3; ++c) {
          bend = std::max(
              bend, std::abs(nodes[n - stride].b[c] - 2 * nodes[n].b[c] + nodes[n + stride].b[c]));
        }
      }
    }
    grid.cell = std::max(grid.cell, edge);
    double cells = bend > 0 ? std::sqrt(strongest / bend) / 2 : infinity;
    // If steps do not end on the map's faces, then a step must not pass over the whole map either.
    if (grid.outside != Outside::zero) cells = std::min(cells, axis.cells / 2.0);
    grid.longest_step = std::min(grid.longest_step, edge * std::max(cells, 1.0));
  }
}

}  // namespace

Field::Field(const Point& uniform) {
  check_finite("components", uniform);
  Grid grid;
  std::ranges::copy(uniform, grid.uniform);
  store_ = std::make_shared<FieldStore>(grid, std::vector<FieldNode>());
}

Field::Field(const FieldMap& map, const FieldOptions& options) {
  map.check();
  check_finite("position", options.position);
  check_finite("scale", {&options.scale, 1});
  const bool cartesian = map.r.empty();
  Grid grid{.kind = cartesian         ? Grid::Kind::cartesian
                    : map.phi.empty() ? Grid::Kind::axial
                                      : Grid::Kind::cylindrical,
            .lookup = options.lookup,
            .outside = options.outside};
  std::ranges::copy(options.position, grid.origin);
  MapAxes axes{MapAxis(cartesian ? map.x : map.r), MapAxis(cartesian ? map.y : map.phi),
               MapAxis(map.z)};
  set_mirrors(grid, map.symmetry);
  fill_gaps(grid, map, axes);
  set_axes(grid, map, axes);
  std::vector<FieldNode> nodes = nodes_of(grid, map, axes, options.scale);
  set_lengths(grid, nodes);
  store_ = std::make_shared<FieldStore>(grid, std::move(nodes));
}

const Grid& Field::on_device(const ExecutionSpace& space) const { return store_->on_device(space); }

}  // namespace knode
