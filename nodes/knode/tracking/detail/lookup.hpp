#pragma once

// The field at a point.

#include <knode/field/detail/grid.hpp>
#include <knode/tracking/detail/vector3.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail {

/// The field, and its derivatives along the three axes if they were asked for.
template <class Real, class Slope = Real>
struct FieldSample {
  Vector3<Real> b;
  Vector3<Slope> along[3];

  KNODE_INLINE Vector3<Slope> change(const Vector3<Slope>& shift) const {
    return along[0] * shift.x + along[1] * shift.y + along[2] * shift.z;
  }
};

class FieldLookup {
 public:
  explicit FieldLookup(const Grid& grid)
      : grid_(grid),
        faces_(grid.faces, std::size_t{3} * grid.axes[0].cells * grid.axes[1].cells *
                               (grid.axes[2].cells + 1)) {}

  KNODE_INLINE const Grid& grid() const { return grid_; }

  /// Sets the wanted lanes. Beyond its faces a map goes on as on them, whatever its Outside: it
  /// is the stepper that knows where the field ends.
  template <bool with_gradient, class Real, class Slope>
  KNODE_INLINE void sample(const Vector3<Real>& position, const MaskOf<Real>& wanted,
                           FieldSample<Real, Slope>& result) const {
    if (grid_.kind == Grid::Kind::uniform) {
      result.b = splat<Real>(load3(grid_.uniform));
      return;
    }
    const Vector3<Real> local = position - splat<Real>(load3(grid_.origin));
    const bool cartesian = grid_.kind == Grid::Kind::cartesian;
    const Vector3<Real> coordinates = cartesian ? local : cylindrical(local);
    const Place<Real> places[] = {locate(grid_.axes[0], coordinates.x),
                                  locate(grid_.axes[1], coordinates.y),
                                  locate(grid_.axes[2], coordinates.z)};
    for (int l = 0; l < lanes_of<Real>; ++l) {
      if (lanes_of<Real> != 1 && !lane(wanted, l)) continue;
      Sample value = interpolate<with_gradient>(places, l);
      if (cartesian) {
        mirror<with_gradient>(lane3(local, l), value);
      } else {
        turn<with_gradient>(lane3(local, l), lane(coordinates.x, l), value);
      }
      set_lane3(result.b, l, value.b);
      if constexpr (with_gradient) {
        KNODE_UNROLL
        for (int a = 0; a < 3; ++a) set_lane3(result.along[a], l, value.along[a]);
      }
    }
  }

 private:
  using Sample = FieldSample<float>;
  using Single = Vector3<float>;

  // A position along an axis, counted in cells, and its derivative.
  template <class Real>
  struct Place {
    Real cells, per_cm;
  };

  template <class Real>
  KNODE_INLINE Vector3<Real> cylindrical(const Vector3<Real>& point) const {
    Vector3<Real> result{root(point.x * point.x + point.y * point.y), Real(), point.z};
    for (int l = 0; grid_.kind == Grid::Kind::cylindrical && l < lanes_of<Real>; ++l) {
      const Single single = lane3(point, l).template as<float>();
      set_lane(result.y, l, Kokkos::atan2(single.y, single.x));
    }
    return result;
  }

  template <class Real>
  KNODE_INLINE Place<Real> locate(const GridAxis& axis, Real coordinate) const {
    const Real end = splat<Real>(axis.cells), per_cm = splat<Real>(axis.per_cm);
    Real cells = ((axis.mirrored ? magnitude(coordinate) : coordinate) - axis.first) * per_cm;
    if (axis.periodic) {
      Real turns = over(cells, end);
      for (int l = 0; l < lanes_of<Real>; ++l) set_lane(turns, l, Kokkos::floor(lane(turns, l)));
      cells -= turns * end;
    }
    const Real clamped = least(most(cells, Real()), end);
    const bool goes_on = grid_.outside != Outside::zero && !axis.periodic;
    return {clamped, goes_on ? (clamped == cells ? per_cm : Real()) : per_cm};
  }

  // In the map's own components and coordinates.
  template <bool with_gradient, class Real>
  KNODE_INLINE Sample interpolate(const Place<Real> (&places)[3], int l) const {
    int cell[3];
    float part[3];
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const double cells = lane(places[a].cells, l);
      cell[a] = least(static_cast<int>(cells), grid_.axes[a].cells - 1);
      part[a] = static_cast<float>(cells - cell[a]);
      if (grid_.lookup == Lookup::nearest) part[a] = part[a] < 0.5F ? 0 : 1;
    }
    const auto [s, t, w] = part;
#ifdef __CUDA_ARCH__
    if (!with_gradient && grid_.texture != 0) {
      const float4 b =
          tex3D<float4>(grid_.texture, cell[2] + w + 0.5F, cell[1] + t + 0.5F, cell[0] + s + 0.5F);
      return {{b.x, b.y, b.z}};
    }
#endif
    const int first =
        3 * ((cell[0] * grid_.axes[1].cells + cell[1]) * (grid_.axes[2].cells + 1) + cell[2]);
    float b[3], along[3][3];
    KNODE_UNROLL
    for (int c = 0; c < 3; ++c) {
      const Bilinear near = faces_(first + c), far = faces_(first + c + 3);
      const float near_s = near.by_s + t * near.by_both, far_s = far.by_s + t * far.by_both;
      const float on_near = near.constant + t * near.by_t + s * near_s;
      along[2][c] = far.constant + t * far.by_t + s * far_s - on_near;
      b[c] = on_near + w * along[2][c];
      const float near_t = near.by_t + s * near.by_both;
      along[0][c] = near_s + w * (far_s - near_s);
      along[1][c] = near_t + w * (far.by_t + s * far.by_both - near_t);
    }
    Sample result{{b[0], b[1], b[2]}};
    if (!with_gradient || grid_.lookup == Lookup::nearest) return result;
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      result.along[a] = Single{along[a][0], along[a][1], along[a][2]} *
                        static_cast<float>(lane(places[a].per_cm, l));
    }
    return result;
  }

  template <bool with_gradient>
  KNODE_INLINE void mirror(const Vector& point, Sample& value) const {
    Single signs{1, 1, 1};
    const auto times = [](const Single& a, const Single& b) {
      return Single{a.x * b.x, a.y * b.y, a.z * b.z};
    };
    float sides[3];
    KNODE_UNROLL
    for (int a = 0; a < 3; ++a) {
      const GridAxis& axis = grid_.axes[a];
      sides[a] = 1;
      if (!axis.mirrored) continue;
      // Without a branch, which a CPU would guess wrong for half of the tracks.
      const auto image = static_cast<float>(point[a] < 0);
      const Single flips{axis.mirror_signs[0] - 1, axis.mirror_signs[1] - 1,
                         axis.mirror_signs[2] - 1};
      signs = times(signs, flips * image + Single{1, 1, 1});
      sides[a] = 1 - 2 * image;
    }
    value.b = times(value.b, signs);
    KNODE_UNROLL
    for (int a = 0; with_gradient && a < 3; ++a)
      value.along[a] = times(value.along[a], signs) * sides[a];
  }

  // From (r, phi, z) to (x, y, z).
  template <bool with_gradient>
  KNODE_INLINE void turn(const Vector& point, double radius, Sample& value) const {
    const float inverse = 1 / static_cast<float>(most(radius, 1e-30));
    const float cosine = radius > 1e-30 ? static_cast<float>(point.x) * inverse : 1,
                sine = static_cast<float>(point.y) * inverse;
    const auto turned = [&](const Single& a) {
      return Single{cosine * a.x - sine * a.y, sine * a.x + cosine * a.y, a.z};
    };
    if constexpr (with_gradient) {
      // Moving around the axis also turns the components. Beside the axis that needs its limit.
      const bool central = grid_.axes[0].first == 0 && radius * grid_.axes[0].per_cm < 1e-2;
      const Single swept = central ? value.along[0] : value.b * inverse;
      const Single outward = turned(value.along[0]),
                   around = turned(Single{-swept.y, swept.x, 0} +
                                   value.along[1] * (central ? 0 : inverse));
      value.along[0] = outward * cosine - around * sine;
      value.along[1] = outward * sine + around * cosine;
      value.along[2] = turned(value.along[2]);
    }
    value.b = turned(value.b);
  }

  Grid grid_;
  Kokkos::View<const Bilinear*, ExecutionSpace::memory_space,
               Kokkos::MemoryTraits<Kokkos::RandomAccess | Kokkos::Unmanaged>>
      faces_;
};

}  // namespace knode::detail
