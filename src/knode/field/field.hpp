#pragma once

#include <knode/config.hpp>
#include <knode/field/field_map.hpp>

#include <array>
#include <memory>

namespace knode {

namespace detail::field {
struct Grid;
class FieldStore;
}  // namespace detail::field

using Point = std::array<double, 3>;

/// How the field between the nodes of a map is found.
enum class Lookup {
  linear,
  nearest,
  texture  ///< linear, by a GPU's hardware with weights of 8 bits; on a CPU the same as `linear`
};

/// The field beyond a map's faces.
enum class Outside {
  zero,
  clamp,  ///< the field at the nearest point of the map
  wrap    ///< the map repeats; a cylindrical map repeats along z, and is clamped in r
};

struct FieldOptions {
  Point position{};  ///< of the map's origin, in cm
  double scale = 1;
  Lookup lookup = Lookup::linear;
  Outside outside = Outside::zero;
};

/// A magnetic field for tracks. It is copied to the device when it is first used, and all copies of
/// the Field share that memory. From then on, like a Kokkos View, it must not outlive the Runtime.
class Field {
 public:
  /// Makes a field that is the same everywhere. The components are in tesla.
  explicit Field(const Point& uniform = {});
  /// Makes a field from a map, whose values are stored in single precision. Throws an InputError if
  /// the map or the options are invalid.
  explicit Field(const FieldMap& map, const FieldOptions& options = {});

  // For knode's own use.
  const detail::field::Grid& on_device(const ExecutionSpace& space) const;

 private:
  std::shared_ptr<detail::field::FieldStore> store_;
};

}  // namespace knode
