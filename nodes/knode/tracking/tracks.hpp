#pragma once

// The types that the tracking nodes share. The units are cm, GeV and tesla.

#include <knode/field/field.hpp>
#include <knode/graph/registry.hpp>

#include <optional>

namespace knode {

/// The outcome for a track or a vertex. The port `status` holds these values as numbers.
enum class TrackStatus {
  ok,
  invalid,          ///< a number that is not finite, no momentum, a negative variance
  missed,           ///< it flies or turns away from where it should go, or stops in material
  too_many_steps,   ///< see StepOptions::max_steps
  underdetermined,  ///< too few hits or tracks, or parallel tracks
  not_converged,
  no_momentum,  ///< the fit has converged, but the hits do not measure q/p
  bad_hits  ///< the outlier cut has dropped as many hits as it may, and the rest still do not fit
};

/// A short description of each TrackStatus, in the same order.
inline constexpr const char* track_status_texts[] = {"ok",
                                                     "invalid",
                                                     "missed",
                                                     "too many steps",
                                                     "underdetermined",
                                                     "not converged",
                                                     "q/p unmeasured",
                                                     "too many bad hits"};

/// The plane of the points origin + a u + b v, where u and v are orthonormal. A track on the plane
/// has the five parameters (a, b, da/dn, db/dn, q/p), with n along u x v. For a neutral track, the
/// last parameter is 1/p.
struct Plane {
  Point origin{}, u{1, 0, 0}, v{0, 1, 0};

  /// Returns the plane at this z, whose axis u is rotated from x towards y by the angle, in
  /// radians.
  static Plane at_z(double z, double angle = 0);
  /// Throws an InputError unless the origin is finite and the axes are orthonormal.
  void check() const;
};

/// The line of the points point + s direction. The default is the z axis.
struct Line {
  Point point{}, direction{0, 0, 1};
};

/// A set of n tracks, as ConstArrayRefs or as Values.
template <class Array>
struct Tracks {
  Array position, momentum;  ///< [n, 3]
  Array charge;              ///< [n], or one for all
  Array covariance;          ///< [n, 5, 5], if there is one
  /// The axes u and v to which the covariance refers: [n, 2, 3], or [2, 3] for all tracks. The
  /// default is x and y.
  Array axes;

  /// Lets the results of one kernel be the input of another.
  template <std::same_as<ConstArrayRef> Const>
  operator Tracks<Const>() const {
    return {position, momentum, charge, covariance, axes};
  }
};

/// The settings of the integration of a track's path.
struct StepOptions {
  /// Roughly the largest distance, in cm, by which the error of one step may move the end of the
  /// track.
  double tolerance = 1e-4;
  Index max_steps = 100'000;
  /// The number of turns that a track may make while it moves away from its goal, before it counts
  /// as missed.
  double max_turns = 2;
};

namespace detail::tracking {

/// How far from orthonormal a plane's axes may be.
inline constexpr double axes_rounding = 1e-5;

void check_options(std::string_view function, const StepOptions& options);
void check_cut(std::string_view function, const std::optional<double>& outlier_cut);

/// Returns the shape, or nothing for an array that was not given.
std::optional<Shape> shape_of(const ConstArrayRef& array);
std::optional<Shape> shape_of(const Value& value);

/// Throws unless `shape` equals `expected`, apart from axes of extent 1.
void check_shape(std::string_view function, std::string_view name, const Shape& shape,
                 const Shape& expected);

/// Returns n for the shape [n, 3], and 1 for the shape [3]. Throws for any other shape that is not
/// empty.
Index point_count(std::string_view function, std::string_view name, const Shape& shape);

/// Throws unless the tracks' arrays have consistent shapes. Returns the number of tracks.
Index check_tracks(std::string_view function, const Tracks<ConstArrayRef>& tracks);
Index check_tracks(std::string_view function, const Tracks<Value>& tracks);

/// A result of a kernel, and the shape that it must have unless it is null.
struct ResultCheck {
  const char* name;
  ArrayRef array;
  Shape shape;
};

/// Checks a kernel's results, and returns the size of their batch. All results must have that
/// batch, and each input must have it too or be shared by all entries. The first result must not be
/// null.
Index check_results(std::string_view function, std::initializer_list<ResultCheck> results,
                    std::initializer_list<ConstArrayRef> inputs);

/// The inputs of a node, some of which may be empty Values.
class SparseInputs {
 public:
  SparseInputs(std::initializer_list<Value> values);

  const std::vector<Value>& present() const { return present_; }
  /// Returns the array of the k-th value, or null if that value is empty.
  ConstArrayRef at(const Frame& frame, int k) const {
    return positions_[k] < 0 ? ConstArrayRef() : frame.in[positions_[k]];
  }
  /// Returns the first five inputs, which must be the members of Tracks.
  Tracks<ConstArrayRef> tracks(const Frame& frame) const {
    return {at(frame, 0), at(frame, 1), at(frame, 2), at(frame, 3), at(frame, 4)};
  }

 private:
  std::vector<Value> present_;
  std::vector<int> positions_;
};

/// The results of a node, some of which may be left out.
class SparseOutputs {
 public:
  SparseOutputs(std::initializer_list<std::optional<Shape>> shapes);

  const std::vector<Shape>& present() const { return present_; }
  /// Returns the array of the k-th result, or null if that result is left out.
  ArrayRef at(const Frame& frame, int k) const {
    return positions_[k] < 0 ? ArrayRef() : frame.out[positions_[k]];
  }
  /// Returns the k-th result as a Value, which is empty if the result is left out. `first` is the
  /// node's first result.
  Value at(const Value& first, int k) const {
    return positions_[k] < 0 ? Value() : first.with_port(positions_[k]);
  }

 private:
  std::vector<Shape> present_;
  std::vector<int> positions_;
};

inline std::optional<Shape> only_if(bool wanted, const Shape& shape) {
  return wanted ? std::optional(shape) : std::nullopt;
}

void add_tracking_ops(Registry& registry);

}  // namespace detail::tracking
}  // namespace knode
