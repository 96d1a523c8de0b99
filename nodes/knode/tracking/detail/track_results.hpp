#pragma once

// Writes the results of a track's fit, which it reads from the trajectory.

#include <knode/tracking/detail/hit_slots.hpp>
#include <knode/tracking/detail/kalman.hpp>

namespace knode::detail::tracking {

struct TrackResults {
  ResultRows position, momentum, charge, covariance, axes, state, chi2, ndf, status, residuals,
      states, covariances, outliers;
  int slots, coordinates;
  double assumed_momentum;

  /// Every member of the team must call this. `points` is the number of points in the trajectory.
  KNODE_INLINE void store(const Row& row, const Trajectory<double>& trajectory, int points,
                          const KalmanResult<double>& result) const {
    const bool has_momentum = result.status == code(TrackStatus::ok);
    const bool is_fitted = has_momentum || result.status == code(TrackStatus::no_momentum);
    const Team& team = trajectory.team;
    if (residuals || states || covariances || outliers) {
      if (!is_fitted || points < slots) clear_slots(row, team);
      KNODE_NO_UNROLL
      for (int k = team.member(); is_fitted && k < points; k += team.size())
        store_slot(row, trajectory, k);
    }
    if (team.member() > 0) return;
    *status[row] = result.status;
    if (!is_fitted) return store_failure(row);
    store_track(row, trajectory, result, has_momentum);
    Symmetric<5> smoothed = result.covariance;
    KNODE_NO_UNROLL
    for (int k = 0; covariances && k < points; ++k) {
      store_covariance(covariances[row] + slot_of(trajectory[k]) * 25, trajectory, k, smoothed,
                       has_momentum);
      if (k + 1 < points) smoothed = trajectory.next_covariance(k, smoothed);
    }
  }

 private:
  using Point = TrajectoryPoint<double>;

  KNODE_INLINE static int slot_of(const Point& point) { return static_cast<int>(point.slot()); }

  KNODE_INLINE static void store_state(double* to, const Point& point, const Axes<double>& plane) {
    const double inverse = over(1, dot(point.direction(), plane.normal()));
    each<2>([&](int i) {
      to[i] = point.hit(i) - point.residual(i);
      to[2 + i] = dot(point.direction(), i == 0 ? plane.u : plane.v) * inverse;
    });
    to[4] = point.q_over_p();
  }

  // Stores the covariance at point k, converted from turns to slopes.
  KNODE_INLINE static void store_covariance(double* to, const Trajectory<double>& trajectory, int k,
                                            const Symmetric<5>& of_correction, bool has_momentum) {
    const Point point = trajectory[k];
    const Axes<double> turns = point.turn_axes(), slopes = trajectory.layer(point)
                                                               .axes(point.position())
                                                               .slope_gradients(point.direction());
    const Matrix<2, 2> change{{{dot(slopes.u, turns.u), dot(slopes.u, turns.v)},
                               {dot(slopes.v, turns.u), dot(slopes.v, turns.v)}}};
    const auto changed = [&](int i, auto element) {
      return i / 2 == 1 ? change(i % 2, 0) * element(2) + change(i % 2, 1) * element(3)
                        : element(i);
    };
    each_lower<5>([&](int i, int j) {
      to[5 * i + j] = to[5 * j + i] =
          changed(i, [&](int m) { return changed(j, [&](int n) { return of_correction(m, n); }); });
    });
    if (!has_momentum) to[24] = infinity;
  }

  KNODE_INLINE void store_track(const Row& row, const Trajectory<double>& trajectory,
                                const KalmanResult<double>& result, bool has_momentum) const {
    const Point point = trajectory[0];
    const Axes<double> plane = trajectory.layer(point).axes(point.position());
    const double p =
        has_momentum ? over(1, most(magnitude(point.q_over_p()), 1e-30)) : assumed_momentum;
    if (position) store3(position[row], point.position());
    if (momentum) store3(momentum[row], point.direction() * p);
    if (charge) *charge[row] = !has_momentum ? 0 : point.q_over_p() < 0 ? -1 : 1;
    if (covariance)
      store_covariance(covariance[row], trajectory, 0, result.covariance, has_momentum);
    if (axes) store_axes(axes[row], plane);
    if (state) store_state(state[row], point, plane);
    if (chi2) *chi2[row] = result.chi2;
    if (ndf) *ndf[row] = result.ndf;
  }

  KNODE_INLINE void store_failure(const Row& row) const {
    const auto clear = [&](const ResultRows& rows, int width) {
      fill_row(rows, row, width, not_a_number);
    };
    clear(position, 3);
    clear(momentum, 3);
    clear(charge, 1);
    clear(covariance, 25);
    clear(axes, 6);
    clear(state, 5);
    clear(chi2, 1);
    clear(ndf, 1);
  }

  KNODE_INLINE void clear_slots(const Row& row, const Team& team) const {
    const auto clear = [&](const ResultRows& rows, int width, double value) {
      KNODE_NO_UNROLL
      for (int k = team.member(); rows && k < width * slots; k += team.size()) rows[row][k] = value;
    };
    clear(residuals, coordinates, not_a_number);
    clear(states, 5, not_a_number);
    clear(covariances, 25, not_a_number);
    clear(outliers, 1, 0);
    team.sync();
  }

  KNODE_INLINE void store_slot(const Row& row, const Trajectory<double>& trajectory, int k) const {
    const Point point = trajectory[k];
    const int slot = slot_of(point);
    for (int i = 0; residuals && i < coordinates; ++i) {
      const bool measured = point.whitening(0, i) != 0 || point.whitening(1, i) != 0;
      residuals[row][slot * coordinates + i] = measured ? point.residual(i) : not_a_number;
    }
    if (states)
      store_state(states[row] + slot * 5, point, trajectory.layer(point).axes(point.position()));
    if (outliers) outliers[row][slot] = point.is_dropped() ? 1 : 0;
  }
};

}  // namespace knode::detail::tracking
