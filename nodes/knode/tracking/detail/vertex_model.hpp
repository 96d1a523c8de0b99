#pragma once

// The fit of one vertex to tracks that are parabolas near it.

#include <knode/tracking/detail/stepper.hpp>

namespace knode::detail::tracking {

/// A track at its closest approach to a trial vertex, with its parameters on the plane across it.
struct LocalTrack {
  Vector position;
  Axes<double> axes;
  double curvature[2];  ///< along the axes
  Symmetric<5> covariance;

  /// Makes its errors much larger along this vector, which lies across it and may be 0.
  KNODE_INLINE void distrust(const Vector& aside) {
    constexpr double factor = 100;
    const double scale = over(1, length(aside) + 1e-100);
    const double along[] = {dot(aside, axes.u) * scale, dot(aside, axes.v) * scale};
    each<2>([&](int pair) {
      const auto block = [&](int i, int j) -> double& {
        return covariance(2 * pair + i, 2 * pair + j);
      };
      const double variance = sum_of<2>(
          [&](int i) { return along[i] * (block(i, 0) * along[0] + block(i, 1) * along[1]); });
      each_lower<2>(
          [&](int i, int j) { block(i, j) += factor * factor * variance * along[i] * along[j]; });
    });
  }
};

/// What it takes for the track to pass through a point.
struct VertexConstraint {
  double path;               ///< to beside the point
  Matrix<3, 2> correlation;  ///< of the slopes and q/p, with the position there
  Symmetric<2> precision;    ///< of that position; NaN if it has none
  double pull[2];            ///< precision * (point - position)
  double chi2;
  Vector derivative[2];  ///< of (point - position) for the point

  /// The track's own slopes would bias the vertex, since their errors go with its position's.
  KNODE_INLINE VertexConstraint(const LocalTrack& track, const Vector& point, bool refits_slopes) {
    const Symmetric<5>& c = track.covariance;
    const Vector offset = point - track.position, normal = track.axes.normal();
    const double s = path = dot(offset, normal);
    each<3, 2>([&](int m, int j) { correlation(m, j) = c(2 + m, j) + s * c(2 + m, 2 + j); });
    const auto spread = [&](int i, int j) {
      return c(i, j) + s * (c(i, 2 + j) + correlation(i, j));
    };
    const double determinant = spread(0, 0) * spread(1, 1) - spread(1, 0) * spread(1, 0);
    const double inverse = determinant > 1e-200 ? over(1, determinant) : not_a_number;
    precision = {{spread(1, 1) * inverse, -spread(1, 0) * inverse, spread(0, 0) * inverse}};

    const double miss[] = {dot(offset, track.axes.u) - 0.5 * s * s * track.curvature[0],
                           dot(offset, track.axes.v) - 0.5 * s * s * track.curvature[1]};
    each<2>([&](int i) { pull[i] = precision(i, 0) * miss[0] + precision(i, 1) * miss[1]; });
    chi2 = miss[0] * pull[0] + miss[1] * pull[1];
    each<2>([&](int i) {
      const double slope = s * track.curvature[i] + (refits_slopes ? refit(i) : 0);
      derivative[i] = (i == 0 ? track.axes.u : track.axes.v) - normal * slope;
    });
  }

  /// The change of a slope, or for m = 2 of q/p.
  KNODE_INLINE double refit(int m) const {
    return correlation(m, 0) * pull[0] + correlation(m, 1) * pull[1];
  }
};

/// The weight of Fruehwirth and Waltenberger's adaptive fit.
KNODE_INLINE double adaptive_weight(double chi2, double cut, double temperature) {
  return over(1, 1 + quick_exp(least(over(chi2 - cut, 2 * temperature), 600.0)));
}

/// What each track of a vertex counts for.
struct Weights {
  enum class Kind {
    equal,
    pair,    ///< only tracks `first` and `second`
    cauchy,  ///< so that a track's chi-square becomes ln(1 + chi2 / cut)
    adaptive
  };
  Kind kind = Kind::equal;
  double cut = 0, temperature = 0;
  Index first = 0, second = 0;

  KNODE_INLINE bool takes(Index track) const {
    return kind != Kind::pair || track == first || track == second;
  }

  KNODE_INLINE double of(double chi2) const {
    if (kind == Kind::adaptive) return adaptive_weight(chi2, cut, temperature);
    if (kind != Kind::cauchy) return 1;
    return over(Kokkos::log(static_cast<float>(least(1 + over(chi2, cut), 1e30))), chi2 + 1e-30);
  }
};

/// Over the tracks of a vertex.
struct VertexSums {
  Symmetric<3> information;
  Vector gradient;
  double chi2 = 0, weight = 0, curvature2 = 0;

  KNODE_INLINE void add(const LocalTrack& track, const VertexConstraint& constraint, double w) {
    const Symmetric<3> own = transformed<3>(
        [&](int i, int k) { return constraint.derivative[k][i]; }, constraint.precision);
    each_lower<3>([&](int i, int j) { information(i, j) += w * own(i, j); });
    each<2>([&](int k) {
      gradient += constraint.derivative[k] * (w * constraint.pull[k]);
      curvature2 += w * track.curvature[k] * track.curvature[k];
    });
    chi2 += w * constraint.chi2;
    weight += w;
  }

  static constexpr int size = 12;

  /// Calls body(k, number) for each of its numbers.
  template <class Body>
  KNODE_INLINE void visit(Body body) {
    each<6>([&](int k) { body(k, information.elements[k]); });
    body(6, gradient.x);
    body(7, gradient.y);
    body(8, gradient.z);
    body(9, chi2);
    body(10, weight);
    body(11, curvature2);
  }
};

KNODE_INLINE Vector operator*(const Symmetric<3>& matrix, const Vector& a) {
  const auto row = [&](int i) { return sum_of<3>([&](int k) { return matrix(i, k) * a[k]; }); };
  return {row(0), row(1), row(2)};
}

/// While its status is `not_converged`, the tracks are to be propagated to it once more.
struct VertexEstimate {
  double status;
  Vector position;
  Symmetric<3> covariance;
  double chi2 = 0, ndf = 0;
};

// In what follows, add_up(point, refits_slopes, weights) gives the VertexSums.

struct AnnealingStart {
  Vector position;
  double temperature;
};

/// One precise outlier can drag a fit of all tracks anywhere. So the vertices of some pairs compete
/// with that fit and with `start`, for the least geometric mean of the tracks' chi-squares.
template <class AddUp>
KNODE_INLINE AnnealingStart annealing_start(const Vector& start, Index tracks, double cut,
                                            AddUp add_up) {
  constexpr int most_pairs = 8, steps = 3;
  const Index pairs = tracks > 2 ? Kokkos::min<Index>(tracks, most_pairs) : 0;
  Vector best = start;
  double least_loss = infinity;
  KNODE_NO_UNROLL
  for (Index candidate = -2; candidate < pairs; ++candidate) {
    const Index first = candidate < 0 ? 0 : candidate * tracks / pairs;
    Weights weights{candidate < 0 ? Weights::Kind::equal : Weights::Kind::pair, cut, 0, first,
                    first + 1 < tracks ? first + 1 : 0};
    Vector point = start;
    KNODE_NO_UNROLL
    for (int step = candidate == -2 ? steps : 0; step <= steps; ++step) {
      if (step == steps) weights.kind = Weights::Kind::cauchy;
      VertexSums sums = add_up(point, false, weights);
      if (step < steps) {
        if (invert(sums.information) < 3) break;
        point = point - sums.information * sums.gradient;
      } else if (sums.chi2 < least_loss) {
        least_loss = sums.chi2;
        best = point;
      }
    }
  }
  return {best, cut * quick_exp(least(over(least_loss, most(1.0 * tracks, 1.0)), 100.0))};
}

/// Gauss-Newton steps from `start`, where the tracks are. A `rough` fit is of tangents. With a
/// `cut` above 0 it anneals the tracks' weights.
template <class AddUp>
KNODE_INLINE VertexEstimate fit_vertex(const Vector& start, Index tracks, bool rough, double cut,
                                       AddUp add_up) {
  constexpr int most_steps = 60, rough_steps = 3;
  // How far the parabolas may be followed, and how far they are as good as the tracks.
  constexpr double trusted_turn = 0.3, exact_turn = 1e-3, exact_path = 0.1;
  VertexEstimate vertex{code(TrackStatus::not_converged), start};
  Weights weights;
  double& temperature = weights.temperature;
  if (cut > 0) {
    const AnnealingStart first = annealing_start(start, tracks, cut, add_up);
    vertex.position = first.position;
    weights = {Weights::Kind::adaptive, cut, most(first.temperature, 1.0)};
  }
  KNODE_NO_UNROLL
  for (int step = 0; step < (rough ? rough_steps : most_steps); ++step) {
    const VertexSums sums = add_up(vertex.position, !rough && step > 0, weights);
    if (!(sums.chi2 < infinity)) return {code(TrackStatus::invalid)};
    vertex.covariance = sums.information;
    vertex.ndf = 2 * sums.weight - 3;
    const bool determined = invert(vertex.covariance) == 3 && (vertex.ndf > 0 || temperature > 1);
    const Vector change = determined ? vertex.covariance * sums.gradient : Vector();
    const double gain = dot(change, sums.gradient);
    vertex.position = vertex.position - change;
    vertex.chi2 = most(sums.chi2 - gain, 0.0);

    const Vector shift = vertex.position - start;
    const double path = length(shift);
    const double turn = path * root(over(sums.curvature2, most(sums.weight, 1e-200)));
    if (turn > trusted_turn) return {vertex.status, start + shift * over(trusted_turn, turn)};
    const bool exact = !rough && ((path < exact_path && turn < exact_turn) ||
                                  dot(shift, sums.information * shift) < 1e-2);
    // Far from their start, it may be the parabolas' fault that no two tracks agree.
    if (!determined)
      return exact || step == 0 ? VertexEstimate{code(TrackStatus::underdetermined)} : vertex;

    if (temperature > 1) {
      temperature = most(temperature / 3, 1.0);
    } else if (step > 0 && gain < 1e-4) {
      if (exact) vertex.status = code(TrackStatus::ok);
      break;
    }
  }
  return vertex;
}

struct RefittedMomentum {
  Vector momentum;
  Symmetric<3> covariance;
};

/// `q_over_p` is the fifth parameter, and `momentum` what it stands for.
KNODE_INLINE RefittedMomentum refit(const LocalTrack& track, const VertexConstraint& constraint,
                                    double weight, const Symmetric<3>& vertex, double q_over_p,
                                    double momentum) {
  Matrix<3, 2> gain;
  each<3, 2>([&](int m, int j) {
    gain(m, j) = weight * sum_of<2>([&](int k) {
                   return constraint.correlation(m, k) * constraint.precision(k, j);
                 });
  });
  const Vector normal = track.axes.normal();
  Vector with_vertex[3];
  double parameters[3];
  each<3>([&](int m) {
    const double curvature = m < 2 ? track.curvature[m % 2] : 0;
    with_vertex[m] = constraint.derivative[0] * gain(m, 0) + constraint.derivative[1] * gain(m, 1) +
                     normal * curvature;
    parameters[m] = (m < 2 ? curvature * constraint.path : q_over_p) + weight * constraint.refit(m);
  });
  Symmetric<3> covariance = transformed<3>([&](int m, int k) { return with_vertex[m][k]; }, vertex);
  each_lower<3>([&](int m, int l) {
    covariance(m, l) += track.covariance(2 + m, 2 + l) -
                        sum_of<2>([&](int j) { return gain(m, j) * constraint.correlation(l, j); });
  });

  const Vector direction = track.axes.direction(parameters[0], parameters[1], 1);
  const double p = magnitude(over(momentum * q_over_p, parameters[2]));
  const auto turned = [&](const Vector& axis) {
    return (axis - direction * dot(direction, axis)) * (p * dot(direction, normal));
  };
  const Vector columns[] = {turned(track.axes.u), turned(track.axes.v),
                            direction * over(-p, parameters[2])};
  return {direction * p, transformed<3>([&](int i, int m) { return columns[m][i]; }, covariance)};
}

}  // namespace knode::detail::tracking
