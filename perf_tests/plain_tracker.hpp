#pragma once

#include <knode/tracking/simulate.hpp>

#include <cmath>

namespace knode::perf {

/// The classical Runge-Kutta method in equal steps, through a dipole's map that is interpolated
/// from its eight nearest nodes. It is the peer on a CPU, and with small steps the reference.
class PlainTracker {
 public:
  explicit PlainTracker(const FieldMap& map)
      : b_(map.b.values().begin(), map.b.values().end()),
        nodes_{std::ssize(map.x), std::ssize(map.y), std::ssize(map.z)},
        first_{map.x[0], map.y[0], map.z[0]},
        per_cm_{1 / (map.x[1] - map.x[0]), 1 / (map.y[1] - map.y[0]), 1 / (map.z[1] - map.z[0])} {}

  Point end_of(const Particles& tracks, Index i, double path, int steps) const {
    const double *r = tracks.position.data() + 3 * i, *p = tracks.momentum.data() + 3 * i;
    const double momentum = std::hypot(p[0], p[1], p[2]), h = path / steps;
    const double bending = 0.00299792458 * tracks.charge[i] / momentum;
    State y{r[0], r[1], r[2], p[0] / momentum, p[1] / momentum, p[2] / momentum};
    for (int step = 0; step < steps; ++step) {
      const State k1 = rate(y, bending), k2 = rate(moved(y, k1, h / 2), bending);
      const State k3 = rate(moved(y, k2, h / 2), bending), k4 = rate(moved(y, k3, h), bending);
      for (int k = 0; k < 6; ++k) y[k] += h / 6 * (k1[k] + 2 * (k2[k] + k3[k]) + k4[k]);
    }
    return {y[0], y[1], y[2]};
  }

 private:
  using State = std::array<double, 6>;

  static State moved(State y, const State& rate, double h) {
    for (int k = 0; k < 6; ++k) y[k] += h * rate[k];
    return y;
  }

  State rate(const State& y, double bending) const {
    const Point b = field(y[0], y[1], y[2]);
    return {y[3],
            y[4],
            y[5],
            bending * (y[4] * b[2] - y[5] * b[1]),
            bending * (y[5] * b[0] - y[3] * b[2]),
            bending * (y[3] * b[1] - y[4] * b[0])};
  }

  Point field(double x, double y, double z) const {
    Point part{std::abs(x), std::abs(y), z}, b{};
    Index corner = 0;
    for (int a = 0; a < 3; ++a) {
      const double cells = (part[a] - first_[a]) * per_cm_[a];
      if (!(cells >= 0 && cells < static_cast<double>(nodes_[a] - 1))) return b;
      const auto cell = static_cast<Index>(cells);
      part[a] = cells - static_cast<double>(cell);
      corner = corner * nodes_[a] + cell;
    }
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) {
        for (const int k : {0, 1}) {
          const double weight = (i ? part[0] : 1 - part[0]) * (j ? part[1] : 1 - part[1]) *
                                (k ? part[2] : 1 - part[2]);
          const Index node = corner + (i * nodes_[1] + j) * nodes_[2] + k;
          for (int c = 0; c < 3; ++c) b[c] += weight * b_[3 * node + c];
        }
      }
    }
    return {(x < 0) != (y < 0) ? -b[0] : b[0], b[1], y < 0 ? -b[2] : b[2]};
  }

  std::vector<float> b_;
  std::array<Index, 3> nodes_;
  Point first_, per_cm_;
};

}  // namespace knode::perf
