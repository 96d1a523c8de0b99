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

enum class Lookup {
  linear,
  nearest,
  texture  ///< linear, by a GPU's hardware with weights of 8 bits; on a CPU the same as `linear`
};

/// The field beyond a map's faces.
enum class Outside {
  zero,
  clamp,  ///< that of the nearest point of the map
  wrap    ///< the map repeats; a cylindrical one along z, and is clamped in r
};

struct FieldOptions {
  Point position{};  ///< of the map's origin, in cm
  double scale = 1;
  Lookup lookup = Lookup::linear;
  Outside outside = Outside::zero;
};

/// A magnetic field for tracks. It goes to the device at its first use, and copies share it. Like
/// a View, it must not outlive the Runtime after that.
class Field {
 public:
  /// The same everywhere, in tesla.
  explicit Field(const Point& uniform = {});
  /// The values are kept in single precision.
  explicit Field(const FieldMap& map, const FieldOptions& options = {});

  // For knode's own use.
  const detail::field::Grid& on_device(const ExecutionSpace& space) const;

 private:
  std::shared_ptr<detail::field::FieldStore> store_;
};

}  // namespace knode
