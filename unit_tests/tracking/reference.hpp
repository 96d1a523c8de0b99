#pragma once

// Tracks by closed forms and naive loops, which share no code with the library's.

#include "support/support.hpp"

#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>
#include <knode/tracking/propagate.hpp>
#include <knode/tracking/simulate.hpp>

#include <numbers>

namespace knode::test {

using std::numbers::pi;

/// The momentum, in GeV/c, that a field of 1 T bends into a circle with a radius of 1 cm.
inline constexpr double light_speed = 0.00299792458;

inline Point operator+(const Point& a, const Point& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Point operator*(double s, const Point& a) { return {s * a[0], s * a[1], s * a[2]}; }
inline Point operator-(const Point& a, const Point& b) { return a + -1 * b; }
inline double dot(const Point& a, const Point& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double norm(const Point& a) { return std::sqrt(dot(a, a)); }
inline Point unit(const Point& a) { return 1 / norm(a) * a; }

inline Point row(const HostArray& array, Index i) {
  return {array[3 * i], array[3 * i + 1], array[3 * i + 2]};
}
HostArray rows(const std::vector<Point>& points);
Point random_point(Random& random, double half_width);
/// A plane through the origin, whose normal is near this direction.
Plane random_plane(Random& random, const Point& origin, const Point& normal);

struct Particle {
  Point position, momentum;
  double charge = 1;
};

Tracks<Value> tracks_of(Graph& graph, const std::vector<Particle>& particles);

using Parameters = std::array<double, 5>;
Parameters parameters_of(const Particle& particle, const Plane& plane);
/// It goes along the plane's normal.
Particle particle_at(const Parameters& parameters, const Plane& plane);

Particle helix(const Particle& start, const Point& b, double path);

/// The first path, up to half a turn, at which `level` rises through 0 along a helix; or NaN.
double first_crossing(const Particle& start, const Point& b,
                      const std::function<double(const Particle&)>& level);

/// (d0, z0, phi, theta, q/p) about the z axis, of a particle that is at its closest approach.
Parameters perigee_of(const Particle& particle);

using FieldFunction = std::function<Point(const Point&)>;
/// From the eight nearest nodes of a Cartesian map, which must outlive it; 0 outside.
FieldFunction trilinear(const FieldMap& map);
FieldMap tabulate_map(const HostArray& x, const HostArray& y, const HostArray& z,
                      const FieldFunction& field);

/// Classical Runge-Kutta steps, of at most this length, to a plane ahead.
Particle integrate(Particle particle, const FieldFunction& field, const Plane& plane, double step);

/// Highland's angle, and Bethe's mean loss in GeV, for a path in cm.
double scattering_angle(const Material& material, double path, double momentum, double mass);
double energy_loss(const Material& material, double path, double momentum, double mass);

struct Simulation {
  HostArray hits;    ///< [n, layers, 2]
  HostArray states;  ///< [n, layers, 5]
};

Simulation simulate(const std::vector<Particle>& particles, const FieldFunction& field,
                    const std::vector<Layer>& layers, Random& random, double mass = pion_mass);

/// [n, layers, 2] in a uniform field, for cylinders about the z axis and discs across it.
HostArray simulate_barrel(const std::vector<Particle>& particles, const Point& b,
                          const std::vector<Layer>& layers, Random& random);

inline constexpr Point solenoid{0, 0, 2};
/// A beam pipe, and ten cylinders of silicon that the slowest particles do not get through.
std::vector<Layer> barrel();
/// At their perigees, with pT from 0.2 to 100 GeV/c and |eta| up to 2.5.
std::vector<Particle> barrel_particles(Random& random, Index count);

/// These read every result that the node has.
FittedTracks<HostArray> read_all(Evaluator& evaluator, const FittedTracks<Value>& fit);
FittedVertices<HostArray> read_all(Evaluator& evaluator, const FittedVertices<Value>& fit);
Propagated<HostArray> read_all(Evaluator& evaluator, const Propagated<Value>& result);

struct Sample {
  std::vector<Particle> particles;
  std::vector<Point> vertices;
  std::vector<double> offsets{0};
};

/// Events in front of the spectrometer, with from `fewest` to `most` tracks.
Sample forward_events(Random& random, Index events, Index fewest, Index most);
/// Ten layers of silicon in the example dipole.
std::vector<Layer> spectrometer();

/// Checks that they have a mean of 0 and a width of 1: to 0.05, or what so few can show.
void check_pulls(const std::vector<double>& pulls);
/// The same for each column of [n, k] values, whose covariances are [n, k, k].
void check_pulls(const HostArray& values, const HostArray& covariances, const HostArray& truth);
/// Checks by Kolmogorov's test that their probabilities are flat.
void check_chi_squares(const HostArray& chi2, const HostArray& ndf);

inline double code(TrackStatus status) { return static_cast<int>(status); }
inline bool all_ok(const HostArray& status) {
  return std::ranges::count(status.values(), 0) == status.size();
}
/// Whether they have the same values, or NaN in the same places.
bool identical(const HostArray& a, const HostArray& b);

}  // namespace knode::test
