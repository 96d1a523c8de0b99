#pragma once

// The chi-square of a vertex, for tracks that are parabolas near it.

#include <knode/tracking/detail/frame.hpp>
#include <knode/tracking/detail/matrix.hpp>

#include <Kokkos_Core.hpp>

namespace knode::detail::tracking {

/// A track at its closest approach to a trial vertex. Its parameters refer to the plane at right
/// angles to the track.
struct LocalTrack {
  Vector position;
  Axes<double> axes;
  double curvature[2];  ///< along the axes
  Symmetric<5> covariance;
  double momentum;
  double path;  ///< from where the track was given

  KNODE_INLINE Vector bend() const { return axes.u * curvature[0] + axes.v * curvature[1]; }

  /// Returns the variance of the position along a unit vector, or that of the direction if `pair`
  /// is 1.
  KNODE_INLINE double variance(const Vector& aside, int pair = 0) const {
    const double a = dot(aside, axes.u), b = dot(aside, axes.v);
    const int k = 2 * pair;
    return a * a * covariance(k, k) + 2 * a * b * covariance(k + 1, k) +
           b * b * covariance(k + 1, k + 1);
  }

  /// Makes the errors much larger along this vector, which is at right angles to the track and may
  /// be 0.
  KNODE_INLINE void inflate_errors(const Vector& aside) {
    constexpr double factor = 100;
    const Vector towards = aside * over(1, length(aside) + 1e-100);
    const double along[] = {dot(towards, axes.u), dot(towards, axes.v)};
    each<2>([&](int pair) {
      const double added = factor * factor * variance(towards, pair);
      each_lower<2>([&](int i, int j) {
        covariance(2 * pair + i, 2 * pair + j) += added * along[i] * along[j];
      });
    });
  }
};

/// The constraint that a track passes through a point.
struct VertexConstraint {
  double path;               ///< along the track, to its closest approach to the point
  Matrix<3, 2> correlation;  ///< of the slopes and q/p, with the position there
  Symmetric<2> precision;    ///< of that position; NaN if it has none
  double pull[2];            ///< precision * (point - position)
  double chi2;
  Vector derivative[2];  ///< the gradient of (point - position) with respect to the point

  /// The track's measured slopes would bias the vertex, since their errors are correlated with
  /// those of its position. `refits_slopes` uses the refitted slopes instead.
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

  /// Returns the change of slope m that the constraint causes, or the change of q/p if m is 2.
  KNODE_INLINE double refit(int m) const {
    return correlation(m, 0) * pull[0] + correlation(m, 1) * pull[1];
  }

  /// Returns the terms of half the chi-square's Hessian that the Gauss-Newton matrix leaves out,
  /// for refitted slopes. If the tracks are parallel, only these terms constrain the vertex along
  /// them.
  KNODE_INLINE Symmetric<3> second_order(const LocalTrack& track) const {
    double growth[2], weighed[2], along = 0;
    each<2>([&](int i) { growth[i] = correlation(0, i) * pull[0] + correlation(1, i) * pull[1]; });
    each<2>([&](int i) {
      weighed[i] = precision(i, 0) * growth[0] + precision(i, 1) * growth[1];
      const double slopes =
          sum_of<2>([&](int j) { return track.covariance(2 + i, 2 + j) * pull[j]; });
      along += growth[i] * weighed[i] - pull[i] * (track.curvature[i] + slopes);
    });
    const Vector normal = track.axes.normal();
    const Vector other =
        normal * (0.5 * along) - derivative[0] * weighed[0] - derivative[1] * weighed[1];
    Symmetric<3> result;
    each_lower<3>(
        [&](int i, int j) { result(i, j) = normal[i] * other[j] + normal[j] * other[i]; });
    return result;
  }
};

/// Returns a track's weight in Fruehwirth and Waltenberger's adaptive fit.
KNODE_INLINE double adaptive_weight(double chi2, double cut, double temperature) {
  return over(1, 1 + quick_exp(least(over(chi2 - cut, 2 * temperature), 600.0)));
}

/// The rule that gives each track of a vertex its weight.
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

  /// Returns a track's term in the function that the fit minimises. The derivative of that term
  /// with respect to the chi-square is the weight.
  KNODE_INLINE double loss(double chi2, double weight) const {
    if (kind != Kind::adaptive) return weight * chi2;
    return weight < 1e-16 ? cut : chi2 + 2 * temperature * Kokkos::log(weight);
  }
};

KNODE_INLINE Vector operator*(const Symmetric<3>& matrix, const Vector& a) {
  const auto row = [&](int i) { return sum_of<3>([&](int k) { return matrix(i, k) * a[k]; }); };
  return {row(0), row(1), row(2)};
}

/// A Gaussian constraint on the vertex. It does not constrain a coordinate whose information is 0.
struct BeamSpot {
  Vector position;
  Symmetric<3> information;

  KNODE_INLINE int constraints() const {
    return (information(0, 0) > 0) + (information(1, 1) > 0) + (information(2, 2) > 0);
  }
};

/// The sums over the tracks of a vertex.
struct VertexSums {
  Symmetric<3> information, second_order;
  Vector gradient;
  double chi2 = 0, loss = 0, weight = 0, curvature2 = 0;
  double tracks = 0;

  KNODE_INLINE void add(const LocalTrack& track, const Vector& point, bool refits_slopes,
                        bool with_second_order, const Weights& weights) {
    const VertexConstraint constraint(track, point, refits_slopes);
    const double w = weights.of(constraint.chi2);
    const Symmetric<3> own = transformed<3>(
        [&](int i, int k) { return constraint.derivative[k][i]; }, constraint.precision);
    each_lower<3>([&](int i, int j) { information(i, j) += w * own(i, j); });
    if (with_second_order) {
      const Symmetric<3> rest = constraint.second_order(track);
      each_lower<3>([&](int i, int j) { second_order(i, j) += w * rest(i, j); });
    }
    each<2>([&](int k) {
      gradient += constraint.derivative[k] * (w * constraint.pull[k]);
      curvature2 += w * track.curvature[k] * track.curvature[k];
    });
    chi2 += w * constraint.chi2;
    loss += weights.loss(constraint.chi2, w);
    weight += w;
    tracks += 1;
  }

  KNODE_INLINE void add(const BeamSpot& beam, const Vector& point) {
    const Vector offset = point - beam.position, pull = beam.information * offset;
    each_lower<3>([&](int i, int j) { information(i, j) += beam.information(i, j); });
    gradient += pull;
    chi2 += dot(offset, pull);
    loss += dot(offset, pull);
  }

  static constexpr int size = 14;

  /// Calls body(k, number) for each sum except `second_order`, which is needed only where a single
  /// thread adds up all tracks.
  template <class Body>
  KNODE_INLINE void visit(Body body) {
    each<6>([&](int k) { body(k, information.elements[k]); });
    body(6, gradient.x);
    body(7, gradient.y);
    body(8, gradient.z);
    body(9, chi2);
    body(10, loss);
    body(11, weight);
    body(12, curvature2);
    body(13, tracks);
  }
};

}  // namespace knode::detail::tracking
