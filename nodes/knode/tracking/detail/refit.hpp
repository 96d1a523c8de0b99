#pragma once

// A track's momentum under the constraint that the track passes through its vertex.

#include <knode/tracking/detail/vertex_model.hpp>

namespace knode::detail::tracking {

/// The refit has three parameters, which are the two slopes and q/p.
struct RefittedMomentum {
  Vector momentum;
  Vector by_parameter[3];   ///< the momentum's derivative with respect to each parameter
  Vector with_vertex[3];    ///< each parameter's gradient with respect to the vertex
  Symmetric<3> covariance;  ///< of the parameters, for a vertex that is held fixed

  /// `charge` must be 1 for a neutral track.
  KNODE_INLINE RefittedMomentum(const LocalTrack& track, const VertexConstraint& constraint,
                                double weight, double charge) {
    Matrix<3, 2> gain;
    each<3, 2>([&](int m, int j) {
      gain(m, j) = weight * sum_of<2>([&](int k) {
                     return constraint.correlation(m, k) * constraint.precision(k, j);
                   });
    });
    const Vector normal = track.axes.normal();
    double parameters[3];
    each<3>([&](int m) {
      const double curvature = m < 2 ? track.curvature[m % 2] : 0;
      with_vertex[m] = constraint.derivative[0] * gain(m, 0) +
                       constraint.derivative[1] * gain(m, 1) + normal * curvature;
      parameters[m] = (m < 2 ? curvature * constraint.path : over(charge, track.momentum)) +
                      weight * constraint.refit(m);
    });
    each_lower<3>([&](int m, int l) {
      covariance(m, l) = track.covariance(2 + m, 2 + l) - sum_of<2>([&](int j) {
                           return gain(m, j) * constraint.correlation(l, j);
                         });
    });

    const Vector direction = track.axes.direction(parameters[0], parameters[1]);
    const double p = magnitude(over(charge, parameters[2]));
    momentum = direction * p;
    each<2>([&](int m) {
      const Vector& axis = m == 0 ? track.axes.u : track.axes.v;
      by_parameter[m] = (axis - direction * dot(direction, axis)) * (p * dot(direction, normal));
    });
    by_parameter[2] = direction * over(-p, parameters[2]);
  }

  /// Returns the covariance of the momentum, for a vertex with this covariance.
  KNODE_INLINE Symmetric<3> momentum_covariance(const Symmetric<3>& vertex) const {
    Symmetric<3> whole = transformed<3>([&](int m, int k) { return with_vertex[m][k]; }, vertex);
    each_lower<3>([&](int m, int l) { whole(m, l) += covariance(m, l); });
    return transformed<3>([&](int i, int m) { return by_parameter[m][i]; }, whole);
  }
};

}  // namespace knode::detail::tracking
