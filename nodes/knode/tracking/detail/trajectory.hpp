#pragma once

// The reference trajectory of a track fit. It has a point for each layer that the track crosses,
// and lies in scratch memory.

#include <knode/tracking/detail/layer.hpp>
#include <knode/tracking/detail/team.hpp>

namespace knode::detail::tracking {

/// The number of tracks that are interleaved in memory: those of a warp's threads, or of a Pack's
/// lanes.
inline constexpr int interleaved_tracks = Block::warp * lanes_of<Pack>;

/// The reference track as it enters a layer, and the hit on that layer.
///
/// A correction to the point has five numbers: two shifts along the layer's axes, two turns along
/// the point's `turn_axes`, and the change of q/p. Unlike slopes, turns work at any angle to the
/// layer.
template <class Real>
class TrajectoryPoint {
 public:
  using Single = SingleOf<Real>;
  static constexpr int doubles = 11, floats = 46;
  /// Values of `layer`, for a slot that is not used and for one with invalid input.
  static constexpr float unused = -1, invalid = -2;

  KNODE_INLINE TrajectoryPoint(double* exact, float* rounded)
      : exact_(reinterpret_cast<Real*>(exact)), rounded_(reinterpret_cast<Single*>(rounded)) {}

  KNODE_INLINE Vector3<Real> position() const { return {exact(0), exact(1), exact(2)}; }
  KNODE_INLINE Vector3<Real> direction() const { return {exact(3), exact(4), exact(5)}; }
  KNODE_INLINE void set_position(const Vector3<Real>& value) const { set(0, value); }
  KNODE_INLINE void set_direction(const Vector3<Real>& value) const { set(3, value); }
  KNODE_INLINE Real& q_over_p() const { return exact(6); }

  /// The hit's coordinates, and the hit's minus the track's. A coordinate that was not measured has
  /// a placeholder value.
  KNODE_INLINE Real& hit(int i) const { return exact(7 + i); }
  KNODE_INLINE Real& residual(int i) const { return exact(9 + i); }
  /// The matrix that turns the residuals into independent ones with an error of 1. A row is 0 if it
  /// measures nothing.
  KNODE_INLINE Single& whitening(int i, int k) const { return rounded(2 * i + k); }

  KNODE_INLINE Single& layer() const { return rounded(4); }
  KNODE_INLINE Single& slot() const { return rounded(5); }
  /// `measurements` is the number of measured coordinates. `located` is 1 if the hit is a space
  /// point, which means that it fixes the position on the layer.
  KNODE_INLINE Single& measurements() const { return rounded(6); }
  KNODE_INLINE Single& located() const { return rounded(7); }
  /// How often the outlier cut has dropped the hit or taken it back.
  KNODE_INLINE Single& changes() const { return rounded(8); }
  KNODE_INLINE MaskOf<Real> is_dropped() const {
    const Real count = convert<Real>(changes());
    return count == 1 || count == 3;
  }

  /// The path to the next layer, and the error in cm that can be tolerated there.
  KNODE_INLINE Single& path() const { return rounded(9); }
  KNODE_INLINE Single& tolerance() const { return rounded(10); }

  /// Given a correction here, the best correction at the next layer is gain * correction + shift,
  /// and its covariance is noise * noise^T. Single precision is enough, since the corrections are
  /// small.
  KNODE_INLINE Single& gain(int i, int k) const { return rounded(i < 4 ? 11 + 5 * i + k : 31); }
  KNODE_INLINE Single& shift(int i) const { return rounded(32 + i); }
  KNODE_INLINE Single& noise(int i, int k) const { return rounded(37 + 2 * i + k); }

  /// Turns the direction by two angles, and records which axes were used.
  KNODE_INLINE void turn(Real first, Real second) const {
    const Vector3<Real> before = direction();
    const Axes<Real> axes = axes_across(before);
    rounded(45) = convert<Single>(is_near_y(before) ? splat<Real>(1) : Real());
    set_direction(unit(before + axes.u * first + axes.v * second));
  }

  /// Returns the axes of the last turn, to which the covariance refers too.
  KNODE_INLINE Axes<Real> turn_axes() const {
    return axes_across(direction(), convert<Real>(rounded(45)) != 0);
  }

  /// Copies the members that are set before the fit begins.
  KNODE_INLINE void copy_hit(const TrajectoryPoint& other) const {
    set_position(other.position());
    each<4>([&](int i) { exact(7 + i) = other.exact(7 + i); });
    each<3, 3>([&](int i, int k) { rounded(3 * i + k) = other.rounded(3 * i + k); });
  }

 private:
  static constexpr int stride = interleaved_tracks / lanes_of<Real>;

  KNODE_INLINE Real& exact(int i) const { return exact_[i * stride]; }
  KNODE_INLINE Single& rounded(int i) const { return rounded_[i * stride]; }
  KNODE_INLINE void set(int first, const Vector3<Real>& value) const {
    each<3>([&](int a) { exact(first + a) = value[a]; });
  }

  Real* exact_;
  Single* rounded_;
};

/// The points of one track, or of a Pack of tracks. Member m of the team owns the points m, m +
/// team.size() and so on, which lie in that member's column of the scratch memory.
template <class Real>
struct Trajectory {
  using Point = TrajectoryPoint<Real>;

  double* exact;
  float* rounded;
  Team team;
  DetectorRef<Real> detector;

  KNODE_INLINE Point operator[](int k) const {
    const int row = (k >> team.shift()) * interleaved_tracks, column = k & (team.size() - 1);
    return {exact + (row * Point::doubles + column), rounded + (row * Point::floats + column)};
  }

  KNODE_INLINE bool owns(int k) const { return (k & (team.size() - 1)) == team.member(); }

  /// Returns a point's layer. For a point that is not in use, it returns the first layer.
  KNODE_INLINE LayerRef<Real> layer(const Point& point) const {
    return detector[most(convert<Real>(point.layer()), Real())];
  }

  KNODE_INLINE Trajectory<double> of_lane(int l) const {
    return {exact + l, rounded + l, team, detector.of_lane(l)};
  }

  /// Returns the smoothed covariance at point k + 1, given that at point k.
  KNODE_INLINE Symmetric<5, Real> next_covariance(int k, const Symmetric<5, Real>& here) const {
    const Point point = (*this)[k];
    const auto noise = [&](int i, int l) { return convert<Real>(point.noise(i, l)); };
    Symmetric<5, Real> result =
        transported([&](int i, int j) { return convert<Real>(point.gain(i, j)); }, here);
    each_lower<4>([&](int i, int j) {
      result(i, j) += sum_of<2>([&](int l) { return noise(i, l) * noise(j, l); });
    });
    return result;
  }
};

/// The counts and other properties of a trajectory's hits.
template <class Real>
struct TrajectorySummary {
  Real size{};  ///< the number of points up to the last hit
  Real hits{}, measurements{}, space_points{};
  Real finest{};  ///< the smallest error of a hit
  /// Three of the space points. With fewer than two space points, `first` and `last` are the ends
  /// of the trajectory.
  Vector3<Real> first, middle, last;

  KNODE_INLINE void set_lane(int l, const TrajectorySummary<double>& own) {
    tracking::set_lane(size, l, own.size);
    tracking::set_lane(hits, l, own.hits);
    tracking::set_lane(measurements, l, own.measurements);
    tracking::set_lane(space_points, l, own.space_points);
    tracking::set_lane(finest, l, own.finest);
    set_lane3(first, l, own.first);
    set_lane3(middle, l, own.middle);
    set_lane3(last, l, own.last);
  }
};

}  // namespace knode::detail::tracking
