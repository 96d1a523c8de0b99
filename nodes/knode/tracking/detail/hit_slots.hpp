#pragma once

// Turns the slots of one track into the points of its trajectory.

#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/detail/trajectory.hpp>

namespace knode::detail::tracking {

struct HitSlots {
  using Point = TrajectoryPoint<double>;

  /// A point that is farther than this from its layer, in cm, is probably in another unit.
  static constexpr double farthest = 10;

  InputRows coordinates, layers, errors;
  int slots;
  int width;  ///< 1 or 2 for coordinates on the layer, and 3 for points in space

  /// Returns how many errors, and how many residuals, a slot has.
  KNODE_INLINE int measured_width() const { return width == 1 ? 1 : 2; }

  /// Copies a slot's hit into the trajectory. Each hit is read only once, since a GPU may be
  /// reading it from host memory.
  KNODE_INLINE void load(const Row& row, int slot, const Trajectory<double>& trajectory) const {
    const Point point = trajectory[slot];
    const double number = layers ? layers[row][slot] : slot;
    double given[3];
    each<3>(
        [&](int i) { given[i] = i < width ? coordinates[row][slot * width + i] : not_a_number; });
    const bool known =
        number >= 0 && number < trajectory.detector.layers && number == rounded_down(number);
    const LayerRef<double> layer = trajectory.detector[known ? number : 0];

    const Vector in_space{given[0], given[1], given[2]};
    const bool is_in_space = width == 3 && !Kokkos::isnan(size(in_space));
    double hit[2], inverse[2];
    bool valid = known;
    each<2>([&](int i) {
      hit[i] = width < 3 ? given[i] : is_in_space ? layer.coordinate(i, in_space) : not_a_number;
      const double error = Kokkos::isnan(hit[i]) ? infinity
                           : errors              ? errors[row][slot * measured_width() + i]
                                                 : layer.resolution(i);
      const bool counts = error != infinity;
      valid &= !counts || (error >= 1e-12 && error < 1e12 && magnitude(hit[i]) < infinity);
      inverse[i] = counts ? over(1, error) : 0;
      if (!counts && !is_in_space) hit[i] = 0;
    });
    const int measurements = (inverse[0] > 0) + (inverse[1] > 0);
    const bool located = measurements == 2 || (is_in_space && measurements > 0);
    const Matrix<2, 2> axes = layer.error_axes(hit[0], hit[1]);
    // One coordinate cannot say how the errors of a polar disc lie.
    valid &=
        (located || measurements == 0 || axes(0, 0) == 1) &&
        (!is_in_space || (size(in_space) < infinity && layer.distance_to(in_space) <= farthest));

    point.set_position(is_in_space ? in_space : layer.point(hit[0], hit[1]));
    each<2>([&](int i) {
      point.hit(i) = hit[i];
      point.residual(i) = 0;
      each<2>([&](int k) { point.whitening(i, k) = static_cast<float>(axes(i, k) * inverse[i]); });
    });
    point.layer() = number == -1 ? Point::unused
                    : valid      ? static_cast<float>(number)
                                 : Point::invalid;
    point.slot() = static_cast<float>(slot);
    point.measurements() = static_cast<float>(number == -1 ? 0 : measurements);
    point.located() = located && number != -1 ? 1 : 0;
    point.changes() = 0;
  }

  /// Removes the points of the unused slots, and those of the layers that the track has passed by.
  KNODE_INLINE void compact(const Trajectory<double>& trajectory) const {
    int used = 0, certain = 0;  // `certain` counts the points that can no longer be removed
    // The nearest space points: `before` is an index among the points in use, and `after` is a
    // slot.
    int before = -1, after = -1;
    bool has_hit = false;
    KNODE_NO_UNROLL
    for (int slot = 0; slot < slots; ++slot) {
      const Point point = trajectory[slot];
      if (point.layer() == Point::unused) continue;
      const LayerRef<double> layer = trajectory.layer(point);
      has_hit |= point.measurements() > 0;
      const bool may_be_missed =
          point.measurements() == 0 && point.layer() >= 0 && layer.is_bounded();
      if (may_be_missed && after <= slot) after = next_located(trajectory, slot);
      if (may_be_missed && !has_hit) {
        // The track begins behind the last layer that would have seen it, but did not.
        const int second = next_located(trajectory, after);
        if (second == slots ||
            !comes_through(layer, trajectory[after].position(), trajectory[second].position()))
          continue;
        if (layer.measures()) {
          used = certain;
          continue;
        }
      } else if (may_be_missed && before >= 0 && after < slots &&
                 !lies_between(layer, trajectory[before].position(),
                               trajectory[after].position())) {
        continue;
      }
      if (point.located() != 0) before = used;
      if (used != slot) trajectory[used].copy_hit(point);
      ++used;
      if (!may_be_missed) certain = used;
    }
    KNODE_NO_UNROLL
    for (; used < slots; ++used) {
      trajectory[used].layer() = Point::unused;
      trajectory[used].measurements() = trajectory[used].located() = 0;
    }
  }

  /// Fills the summary. Returns false if a slot has invalid input.
  KNODE_INLINE bool summarize(const Trajectory<double>& trajectory,
                              TrajectorySummary<double>& summary) const {
    bool valid = true;
    float measurements = 0, space_points = 0, largest_whitening = 0;
    int size = 0, hits = 0;
    KNODE_NO_UNROLL
    for (int k = 0; k < slots; ++k) {
      const Point point = trajectory[k];
      const float count = point.measurements();
      float whitening = 0;
      each<2, 2>(
          [&](int i, int j) { whitening = most(magnitude(point.whitening(i, j)), whitening); });
      valid &= point.layer() != Point::invalid;
      measurements += count;
      space_points += point.located();
      hits += count > 0;
      size = count > 0 ? k + 1 : size;
      largest_whitening = count > 0 ? most(whitening, largest_whitening) : largest_whitening;
    }
    if (size == 0) return valid;
    const int count = static_cast<int>(space_points);
    int first = 0, middle = 0, last = size - 1;
    if (count == size) middle = size / 2;
    KNODE_NO_UNROLL
    for (int k = 0, seen = 0; count >= 2 && count < size && k < size; ++k) {
      if (trajectory[k].located() == 0) continue;
      if (seen == 0) first = k;
      if (seen++ == count / 2) middle = k;
      last = k;
    }
    summary = {1.0 * size,
               1.0 * hits,
               measurements,
               space_points,
               over(1, largest_whitening),
               trajectory[first].position(),
               trajectory[middle].position(),
               trajectory[last].position()};
    return valid;
  }

 private:
  KNODE_INLINE int next_located(const Trajectory<double>& trajectory, int slot) const {
    KNODE_NO_UNROLL
    while (++slot < slots && trajectory[slot].located() == 0) {
    }
    return Kokkos::min(slot, slots);
  }

  KNODE_INLINE static bool lies_between(const LayerRef<double>& layer, const Vector& from,
                                        const Vector& to) {
    const Quadric<double> surface = layer.surface();
    const double first = surface.expand(from, {}, {}).value,
                 last = surface.expand(to, {}, {}).value;
    const Expansion<double> along = surface.expand(from, to - from, {});
    return first * last <= 0 &&
           (first == last ||
            layer.beyond_edges(from + (to - from) * (first > 0 ? -along : along).path_to(0)) == 0);
  }

  // Returns whether the line through two hits crosses the layer before the first hit, and does more
  // than graze it.
  KNODE_INLINE static bool comes_through(const LayerRef<double>& layer, const Vector& first,
                                         const Vector& second) {
    const Vector back = first - second;
    const Expansion<double> along = layer.surface().expand(first, back, {});
    const Expansion<double> rising = along.value > 0 ? -along : along;
    return rising.path_to(0.2 * layer.radius()) < infinity &&
           layer.beyond_edges(first + back * rising.path_to(0)) == 0;
  }
};

}  // namespace knode::detail::tracking
