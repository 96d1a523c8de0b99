#pragma once

// What the tracking nodes share. Units are cm, GeV and tesla.

#include <knode/field/field.hpp>
#include <knode/graph/registry.hpp>

#include <optional>

namespace knode {

/// What became of a track or a vertex, as its port `status` has it.
enum class TrackStatus {
  ok,
  invalid,          ///< a number that is not finite, no momentum, a negative variance
  missed,           ///< it flies or turns away from where it should go, or stops in material
  too_many_steps,   ///< see StepOptions::max_steps
  underdetermined,  ///< too few hits or tracks, or parallel tracks
  not_converged,
  no_momentum,  ///< a sound fit, but nothing measures q/p
  bad_hits  ///< the outlier cut has dropped as many hits as it may, and the rest still do not fit
};

/// A few words for each, in that order.
inline constexpr const char* track_status_texts[] = {"ok",
                                                     "invalid",
                                                     "missed",
                                                     "too many steps",
                                                     "underdetermined",
                                                     "not converged",
                                                     "q/p unmeasured",
                                                     "too many bad hits"};

/// The points origin + a u + b v, for orthonormal u and v. A track on it has the five parameters
/// (a, b, da/dn, db/dn, q/p), with n along u x v; the last is 1/p if it is neutral.
struct Plane {
  Point origin{}, u{1, 0, 0}, v{0, 1, 0};

  /// With u turned from x towards y by the angle, in radians.
  static Plane at_z(double z, double angle = 0);
  /// Throws an InputError unless it is finite and its axes are orthonormal.
  void check() const;
};

/// The points point + s direction. By default it is the z axis.
struct Line {
  Point point{}, direction{0, 0, 1};
};

/// Tracks, as ConstArrayRefs or as Values.
template <class Array>
struct Tracks {
  Array position, momentum;  ///< [n, 3]
  Array charge;              ///< [n], or one for all
  Array covariance;          ///< [n, 5, 5], if there is one
  Array axes;  ///< u and v of its plane: [n, 2, 3], or [2, 3] for all. By default x and y

  /// So that the results of a fit can go into another kernel.
  template <std::same_as<ConstArrayRef> Const>
  operator Tracks<Const>() const {
    return {position, momentum, charge, covariance, axes};
  }
};

struct StepOptions {
  /// In cm: about the most that the errors of one step may move the end of the track.
  double tolerance = 1e-4;
  Index max_steps = 100'000;
  /// How far a track may turn while it moves away from its goal, before it counts as missed.
  double max_turns = 2;
};

namespace detail::tracking {

/// How far from orthonormal a plane's axes may be.
inline constexpr double axes_rounding = 1e-5;

void check_options(std::string_view function, const StepOptions& options);
void check_cut(std::string_view function, const std::optional<double>& outlier_cut);

/// Empty for an array that was not given.
std::optional<Shape> shape_of(const ConstArrayRef& array);
std::optional<Shape> shape_of(const Value& value);

/// Throws unless the array has the shape, give or take axes of extent 1.
void check_shape(std::string_view function, std::string_view name, const Shape& shape,
                 const Shape& expected);

/// The number of rows of 3, where a lone vector counts as one.
Index point_count(std::string_view function, std::string_view name, const Shape& shape);

/// Returns their number.
Index check_tracks(std::string_view function, const Tracks<ConstArrayRef>& tracks);
Index check_tracks(std::string_view function, const Tracks<Value>& tracks);

/// A result of a kernel, and the shape that it must have unless it is null.
struct ResultCheck {
  const char* name;
  ArrayRef array;
  Shape shape;
};

/// Returns the batch, which all results have and all inputs have or share. The first result
/// cannot be null.
Index check_results(std::string_view function, std::initializer_list<ResultCheck> results,
                    std::initializer_list<ConstArrayRef> inputs);

/// The inputs of a node, some of which may be empty Values.
class SparseInputs {
 public:
  SparseInputs(std::initializer_list<Value> values);

  const std::vector<Value>& present() const { return present_; }
  /// The array of the k-th value, or null.
  ConstArrayRef at(const Frame& frame, int k) const {
    return positions_[k] < 0 ? ConstArrayRef() : frame.in[positions_[k]];
  }
  /// For inputs that begin with the members of Tracks.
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
  /// The array of the k-th result, or null.
  ArrayRef at(const Frame& frame, int k) const {
    return positions_[k] < 0 ? ArrayRef() : frame.out[positions_[k]];
  }
  /// The same as a value, which may be empty. `first` is the node's first result.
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
