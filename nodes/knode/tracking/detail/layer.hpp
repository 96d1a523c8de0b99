#pragma once

// The rows of a detector's table, as kernels read them.

#include <knode/core/detail/batched.hpp>
#include <knode/tracking/detail/frame.hpp>
#include <knode/tracking/detail/goals.hpp>
#include <knode/tracking/detail/material.hpp>
#include <knode/tracking/detail/matrix.hpp>
#include <knode/tracking/detector.hpp>

namespace knode::detail::tracking {

/// Refers to one layer for each lane.
template <class Real>
class LayerRef {
 public:
  using Mask = MaskOf<Real>;
  using Vec = Vector3<Real>;

  /// row_of(l) returns the row of lane l. `has_shapes` says that the rows have `shaped_layer_size`
  /// columns.
  template <class RowOf>
  KNODE_INLINE LayerRef(RowOf row_of, bool has_shapes) : has_shapes_(has_shapes) {
    for (int l = 0; l < lanes_of<Real>; ++l) {
      rows_[l] = row_of(l);
      same_ &= rows_[l] == rows_[0];
    }
  }

  KNODE_INLINE Real resolution(int i) const { return number(9 + i); }
  KNODE_INLINE Real thickness() const { return number(11); }
  /// Returns 0 for a plane.
  KNODE_INLINE Real radius() const { return has_shapes_ ? number(16) : Real(); }
  KNODE_INLINE Mask is_cylinder() const { return radius() > 0; }

  /// Returns whether the layer is a cylinder or a disc, which a track may pass by.
  KNODE_INLINE Mask is_bounded() const {
    return has_shapes_ ? is_cylinder() || number(17) > 0 || number(18) < infinity : Mask();
  }

  /// Returns the axes of the plane that touches the layer at this point.
  KNODE_INLINE Axes<Real> axes(const Vec& point) const {
    const Axes<Real> flat{vector(3), vector(6)};
    return any(is_cylinder()) ? choose_axes(is_cylinder(), cylinder_axes(point), flat) : flat;
  }

  KNODE_INLINE Quadric<Real> surface() const {
    const Vec normal = cross(vector(3), vector(6));
    const Mask round = is_cylinder();
    if (!any(round)) return {normal, dot(normal, vector(0))};
    const Quadric<Real> cylinder = Quadric<Real>::cylinder(radius());
    return {choose<Real>(round, {}, normal), round ? cylinder.level : dot(normal, vector(0)),
            round ? cylinder.bulge : Real()};
  }

  /// Returns how far a point on the layer's surface lies beyond its edges, or 0 if it is within
  /// them.
  KNODE_INLINE Real beyond_edges(const Vec& point) const {
    if (!has_shapes_) return Real();
    const Real a = dot(point - vector(0), vector(3)), b = dot(point - vector(0), vector(6));
    const Real place = is_cylinder() ? point.z : root(a * a + b * b);
    return most(most(number(17) - place, place - number(18)), Real());
  }

  KNODE_INLINE MaterialEffect<Real> material_effect(Real momentum, Real mass, Real charge,
                                                    Real cosine) const {
    const MaterialSlab<Real> slab{thickness(), number(12), number(13) * number(14), number(15)};
    if (!any(slab.thickness * charge != 0)) return {};
    return slab.material_effect(momentum, mass, charge, cosine);
  }

  // The remaining functions work only for a single lane.

  KNODE_INLINE bool measures() const {
    return resolution(0) < infinity || resolution(1) < infinity;
  }

  KNODE_INLINE Vector point(double a, double b) const {
    const double r = radius();
    if (r > 0) return {r * std::cos(over(a, r)), r * std::sin(over(a, r)), b};
    return vector(0) + vector(3) * a + vector(6) * b;
  }

  /// Returns coordinate i of a point on the layer, or on a surface parallel to the layer.
  KNODE_INLINE double coordinate(int i, const Vector& point) const {
    if (!is_cylinder()) return dot(point - vector(0), vector(3 + 3 * i));
    if (i == 1) return point.z;
    return root(point.x * point.x + point.y * point.y) * std::atan2(point.y, point.x);
  }

  KNODE_INLINE double distance_to(const Vector& point) const {
    return magnitude(is_cylinder() ? root(point.x * point.x + point.y * point.y) - radius()
                                   : surface().expand(point, {}, {}).value);
  }

  /// Returns a matrix whose rows are the directions of the two errors of a hit at (a, b), in the
  /// layer's coordinates.
  KNODE_INLINE Matrix<2, 2> error_axes(double a, double b) const {
    const bool polar = has_shapes_ && number(19) != 0 && a * a + b * b > 0;
    if (!polar) return {{{1, 0}, {0, 1}}};
    const double inverse = over(1, root(a * a + b * b));
    return {{{-b * inverse, a * inverse}, {a * inverse, b * inverse}}};
  }

 private:
  KNODE_INLINE Real number(int column) const {
    Real result = splat<Real>(rows_[0][column]);
    for (int l = 1; !same_ && l < lanes_of<Real>; ++l) set_lane(result, l, rows_[l][column]);
    return result;
  }

  KNODE_INLINE Vec vector(int column) const {
    return {number(column), number(column + 1), number(column + 2)};
  }

  const double* rows_[lanes_of<Real>];
  bool same_ = true, has_shapes_;
};

/// Refers to one detector for each lane. The detectors differ only if the lanes belong to different
/// entries of a batch.
template <class Real>
struct DetectorRef {
  const double* tables[lanes_of<Real>];
  int width, layers;

  KNODE_INLINE LayerRef<Real> operator[](const Real& layer) const {
    return {[&](int l) { return tables[l] + static_cast<int>(lane(layer, l)) * width; },
            width > layer_size};
  }

  KNODE_INLINE DetectorRef<double> of_lane(int l) const { return {{tables[l]}, width, layers}; }
};

/// A detector in the form that a kernel captures. A null table has no layers.
class DetectorTable {
 public:
  explicit DetectorTable(const ConstArrayRef& table)
      : table_(table),
        layers_(table ? static_cast<int>(table.shape[0]) : 0),
        width_(table ? static_cast<int>(table.shape[1]) : 0) {}

  KNODE_INLINE bool has_layers() const { return layers_ > 0; }
  KNODE_INLINE bool has_shapes() const { return width_ > layer_size; }

  /// entry_of(l) returns the batch entry of lane l.
  template <class Real, class EntryOf>
  KNODE_INLINE DetectorRef<Real> for_lanes(EntryOf entry_of) const {
    DetectorRef<Real> result{{}, width_, layers_};
    for (int l = 0; l < lanes_of<Real>; ++l) result.tables[l] = table_[entry_of(l)];
    return result;
  }

 private:
  Source table_;
  int layers_, width_;
};

}  // namespace knode::detail::tracking
