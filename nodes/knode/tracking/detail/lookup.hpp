#pragma once

// Interpolates the field at a point.

#include <knode/tracking/detail/components.hpp>
#include <knode/tracking/detail/matrix.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail::tracking {

/// The field, and its derivatives along the three axes if they were asked for.
template <class Real, class Slope = Real>
struct FieldSample {
  Vector3<Real> b;
  Vector3<Slope> along[3];
};

class FieldLookup {
 public:
  explicit FieldLookup(const field::Grid& grid)
      : grid_(grid), next_t_(grid.axes[2].cells + 1), next_s_(next_t_ * (grid.axes[1].cells + 1)) {}

  KNODE_INLINE const field::Grid& grid() const { return grid_; }

  /// Returns the field at a position. Beyond its faces, a map continues with its values on the
  /// faces, even with Outside::zero, because the stepper keeps track of where the field ends.
  template <bool with_gradient, class Slope, class Real>
  KNODE_INLINE FieldSample<Real, Slope> sample(const Vector3<Real>& position) const {
    if (grid_.kind == field::Grid::Kind::uniform) return {splat<Real>(load3(grid_.uniform))};
    using Single = typename LaneTypes<Real>::Single;
    const Vector3<Real> local = position - splat<Real>(load3(grid_.origin));
    const bool cartesian = grid_.kind == field::Grid::Kind::cartesian;
    const Vector3<Real> coordinates = cartesian ? local : cylindrical(local);
    const Place<Real> places[] = {locate(grid_.axes[0], coordinates.x),
                                  locate(grid_.axes[1], coordinates.y),
                                  locate(grid_.axes[2], coordinates.z)};
    FieldSample<Single> value = interpolate<with_gradient>(places);
    const Single dipole = grid_.dipole ? places[1].side : splat<Single>(1.0F);
    const auto mirrored = [&](const Vector3<Single>& b) {
      return Vector3<Single>{b.x * (places[0].side * dipole), b.y * (places[1].side * dipole),
                             b.z * (places[2].side * dipole)};
    };
    value.b = mirrored(value.b);
    if constexpr (with_gradient)
      each<3>([&](int a) { value.along[a] = mirrored(value.along[a] * places[a].per_cm); });
    if (!cartesian)
      turn<with_gradient>(local.template as<Single>(), convert<Single>(coordinates.x), value);

    FieldSample<Real, Slope> result{value.b.template as<Real>()};
    if constexpr (with_gradient)
      each<3>([&](int a) { result.along[a] = value.along[a].template as<Slope>(); });
    return result;
  }

 private:
  // A position along an axis.
  template <class Real>
  struct Place {
    // `cells` is the distance from the first node in cells, and `per_cm` is the derivative of that
    // distance. `side` is -1 in the mirror image, and otherwise 1.
    typename LaneTypes<Real>::Single cells, per_cm, side;
  };

  template <class Real>
  KNODE_INLINE Vector3<Real> cylindrical(const Vector3<Real>& point) const {
    Vector3<Real> result{root(point.x * point.x + point.y * point.y), Real(), point.z};
    for (int l = 0; grid_.kind == field::Grid::Kind::cylindrical && l < lanes_of<Real>; ++l) {
      const Vector3<float> single = lane3(point, l).template as<float>();
      set_lane(result.y, l, Kokkos::atan2(single.y, single.x));
    }
    return result;
  }

  template <class Real>
  KNODE_INLINE Place<Real> locate(const field::GridAxis& axis, Real coordinate) const {
    using Single = typename LaneTypes<Real>::Single;
    using Whole = typename LaneTypes<Real>::Whole;
    const auto image = axis.mirrored ? coordinate < 0 : MaskOf<Real>();
    Real exact = ((image ? -coordinate : coordinate) - axis.first) * axis.per_cm;
    if (axis.periodic) exact -= rounded_down(over(exact, splat<Real>(axis.cells))) * axis.cells;
    const auto cells = convert<Single>(exact), one = splat<Single>(1.0F);
    Place<Real> place{least(most(cells, Single()), one * static_cast<float>(axis.cells))};
    place.side = convert<Whole>(image) ? -one : one;
    place.per_cm = place.side * static_cast<float>(axis.per_cm);
    if (grid_.outside != Outside::zero)
      place.per_cm = place.cells == cells ? place.per_cm : Single();
    return place;
  }

  // Returns the field in the map's own components. The derivatives are with respect to the
  // fractions of the cell.
  template <bool with_gradient, class Real, class Single = typename LaneTypes<Real>::Single>
  KNODE_INLINE FieldSample<Single> interpolate(const Place<Real> (&places)[3]) const {
#ifdef __CUDA_ARCH__
    if (!with_gradient && grid_.texture != 0) {
      const auto texel = [&](int a) { return places[a].cells + 0.5F; };
      const float4 b = tex3D<float4>(grid_.texture, texel(2), texel(1), texel(0));
      return {{b.x, b.y, b.z}};
    }
#endif
    using Whole = typename LaneTypes<Real>::Whole;
    Whole cell[3];
    Single part[3];
    each<3>([&](int a) {
      cell[a] = least(convert<Whole>(places[a].cells), splat<Whole>(grid_.axes[a].cells - 1));
      part[a] = places[a].cells - convert<Single>(cell[a]);
    });
    // The gradient is kept, and stands for the jumps from node to node.
    if (grid_.lookup == Lookup::nearest)
      each<3>([&](int a) { part[a] = part[a] < 0.5F ? Single() : splat<Single>(1.0F); });
    const Whole corner = cell[0] * next_s_ + cell[1] * next_t_ + cell[2];
    const field::FieldNode* corners[lanes_of<Real>];
    each<lanes_of<Real>>([&](int l) { corners[l] = grid_.nodes + lane(corner, l); });
    using Layout = Components<Real>;
    using Group = typename Layout::Type;
    Group b[Layout::groups], along[3][Layout::groups];
    each<Layout::groups>([&](int g) {
      const auto s = Layout::spread(g, part[0]), t = Layout::spread(g, part[1]),
                 w = Layout::spread(g, part[2]);
      const auto nodes = [&](Index offset, int k) {
        return Layout::load(g, [&](int l) { return &(corners[l] + offset)[k]; });
      };
      // Interpolate along the last axis on the cell's four edges, and then along the second axis on
      // two of its faces.
      Group rise[2][2], edge[2][2], slope[2], face[2], face_rise[2];
      each<2, 2>([&](int i, int j) {
        const Index offset = i * next_s_ + j * next_t_;
        const Group low = nodes(offset, 0);
        rise[i][j] = nodes(offset, 1) - low;
        edge[i][j] = low + rise[i][j] * w;
      });
      each<2>([&](int i) {
        slope[i] = edge[i][1] - edge[i][0];
        face[i] = edge[i][0] + slope[i] * t;
        face_rise[i] = rise[i][0] + (rise[i][1] - rise[i][0]) * t;
      });
      along[0][g] = face[1] - face[0];
      along[1][g] = slope[0] + (slope[1] - slope[0]) * s;
      along[2][g] = face_rise[0] + (face_rise[1] - face_rise[0]) * s;
      b[g] = face[0] + along[0][g] * s;
    });
    return {
        Layout::transposed(b),
        {Layout::transposed(along[0]), Layout::transposed(along[1]), Layout::transposed(along[2])}};
  }

  // Rotates the components and the derivatives from (r, phi, z) to (x, y, z).
  template <bool with_gradient, class Single>
  KNODE_INLINE void turn(const Vector3<Single>& point, Single radius,
                         FieldSample<Single>& value) const {
    using Vec = Vector3<Single>;
    const Single inverse = 1 / most(radius, splat<Single>(1e-30F));
    const Single cosine = radius > 1e-30F ? point.x * inverse : splat<Single>(1.0F),
                 sine = point.y * inverse;
    const auto turned = [&](const Vec& a) {
      return Vec{cosine * a.x - sine * a.y, sine * a.x + cosine * a.y, a.z};
    };
    if constexpr (with_gradient) {
      // Moving around the axis also rotates the components. Near the axis, that term is replaced by
      // its limit.
      const auto central =
          radius < static_cast<float>(grid_.axes[0].first <= 0 ? 1e-2 / grid_.axes[0].per_cm : 0);
      const Vec swept = choose<Single>(central, value.along[0], value.b * inverse);
      const Vec outward = turned(value.along[0]),
                around = turned(Vec{-swept.y, swept.x} +
                                value.along[1] * (central ? Single() : inverse));
      value.along[0] = outward * cosine - around * sine;
      value.along[1] = outward * sine + around * cosine;
      value.along[2] = turned(value.along[2]);
    }
    value.b = turned(value.b);
  }

  field::Grid grid_;
  int next_t_, next_s_;  ///< the distances between nodes along the second and the first axis
};

}  // namespace knode::detail::tracking
