// Propagation to cylinders and lines, and through material.

#include "reference.hpp"

namespace knode::test {
namespace {

// The covariance is v v^T for this v, on a plane across the track.
Propagated<HostArray> moved(const Point& b, const std::vector<Particle>& particles,
                            PropagateOptions options, const std::vector<Layer>& layers = {},
                            const Parameters& v = {}) {
  Graph graph;
  const Index n = std::ssize(particles);
  Tracks<Value> tracks = tracks_of(graph, particles);
  tracks.covariance =
      graph.constant(tabulate({n, 5, 5}, [&](Index i) { return v[i / 5 % 5] * v[i % 5]; }));
  tracks.axes = graph.constant(rows({{0, 1, 0}, {0, 0, 1}}));
  options.steps.tolerance = 1e-9;
  const Value detector = layers.empty() ? Value() : graph.constant(detector_table(layers));
  const Propagated<Value> result = propagate(Field(b), detector, tracks, options);
  Evaluator evaluator(graph);
  return read_all(evaluator, result);
}

double radius_of(const Particle& particle) {
  return std::hypot(particle.position[0], particle.position[1]);
}

const Plane across_x{{}, {0, 1, 0}, {0, 0, 1}};

}  // namespace

TEST_CASE("a track stops on a cylinder, even one that it barely reaches", "[tracking]") {
  Random random(1);
  std::vector<Particle> particles = barrel_particles(random, 50);
  // The circles of these two have diameters of 80 cm, give or take a little.
  for (const double factor : {1 + 1e-6, 1 - 1e-6})
    particles.push_back({{}, {80 * light_speed * factor, 0, 0.1}});
  Graph graph;
  const Propagated<Value> values =
      propagate(Field(solenoid), tracks_of(graph, particles), {.steps = {1e-7}, .to_radius = 80});
  Evaluator evaluator(graph);
  const Propagated<HostArray> result = read_all(evaluator, values);
  for (Index i = 0; i < 50; ++i) {
    const double path = first_crossing(particles[i], solenoid,
                                       [](const Particle& at) { return radius_of(at) - 80; });
    CHECK(result.status[i] == code(std::isnan(path) ? TrackStatus::missed : TrackStatus::ok));
    if (std::isnan(path)) continue;
    CHECK(norm(row(result.position, i) - helix(particles[i], solenoid, path).position) < 1e-6);
    CHECK_THAT(radius_of({row(result.position, i)}), WithinAbs(80, 1e-9));
  }
  CHECK(result.status[50] == 0);
  CHECK_THAT(result.path_length[50], WithinRel(40 * pi * std::hypot(1, 0.1 / 0.239834), 2e-3));
  CHECK(result.status[51] == code(TrackStatus::missed));
}

TEST_CASE("a track goes forwards out of a cylinder, and the nearer way into one", "[tracking]") {
  const auto path = [](double x, Direction direction = Direction::nearest) {
    return moved({}, {{{x, 0, 0}, {1, 0, 0}}}, {.direction = direction, .to_radius = 10})
        .path_length[0];
  };
  CHECK_THAT(path(-1), WithinAbs(11, 1e-9));
  CHECK_THAT(path(-1, Direction::backward), WithinAbs(-9, 1e-9));
  CHECK_THAT(path(-30), WithinAbs(20, 1e-9));
  CHECK_THAT(path(30), WithinAbs(-20, 1e-9));
  CHECK_THAT(path(-10), WithinAbs(0, 1e-9));
}

TEST_CASE("a track finds its perigee, ahead or behind", "[tracking]") {
  Random random(2);
  const std::vector<Particle> truth = barrel_particles(random, 40);
  std::vector<Particle> away = truth;
  for (Particle& particle : away) particle = helix(particle, solenoid, random.uniform(-50, 50));
  check_close(moved(solenoid, away, {.to_line = Line()}).perigee,
              tabulate({40, 5}, [&](Index i) { return perigee_of(truth[i / 5])[i % 5]; }), 1e-7);

  // Any other line: the track passes it at right angles to their common normal.
  const Line line{{3, -2, 10}, {0.4, 0.2, -2}};
  const Propagated<HostArray> end = moved(solenoid, away, {.to_line = line});
  for (Index i = 0; i < 40; ++i) {
    const Point axis = unit(line.direction), direction = unit(row(end.momentum, i));
    const Point expected = line.point + end.perigee[5 * i] * unit(cross(axis, direction)) +
                           end.perigee[5 * i + 1] * axis;
    CHECK(norm(row(end.position, i) - expected) < 1e-7);
    CHECK(norm(helix(away[i], solenoid, end.path_length[i]).position - expected) < 1e-7);
    CHECK_THAT(std::cos(end.perigee[5 * i + 3]), WithinAbs(dot(axis, direction), 1e-9));
  }
  CHECK(moved(solenoid, {{{1, 0, 0}, {1, 0, 0}, 0}}, {.to_line = Line{{0, 1, 0}, {1, 0, 0}}})
            .status[0] == code(TrackStatus::underdetermined));
}

TEST_CASE("covariances at a line and a cylinder are those of finite differences", "[tracking]") {
  constexpr Point b{0.4, -0.3, 2};
  constexpr Parameters start{8, 5, 0.3, 0.8, -1.5}, change{0.7, -1, 0.05, 0.08, 0.1};
  constexpr double h = 1e-3;
  const Plane from{{30, 0, 0}, across_x.u, across_x.v};
  std::vector<Particle> particles;
  for (const double step : {0.0, h, -h}) {
    Parameters parameters = start;
    for (int k = 0; k < 5; ++k) parameters[k] += step * change[k];
    particles.push_back(particle_at(parameters, from));
  }
  const auto check = [](const HostArray& covariances, const Parameters& above,
                        const Parameters& below) {
    const auto slope = [&](Index k) { return (above[k] - below[k]) / (2 * h); };
    for (Index i = 0; i < 25; ++i)
      CHECK_THAT(covariances[i], WithinRel(slope(i / 5) * slope(i % 5), 1e-3));
  };

  const auto at_line = moved(b, particles, {.to_line = Line{{0, -9, 0}, {0.1, 0, 1}}}, {}, change);
  Parameters above, below;
  std::copy_n(at_line.perigee.data() + 5, 5, above.begin());
  std::copy_n(at_line.perigee.data() + 10, 5, below.begin());
  check(at_line.perigee_covariance, above, below);

  for (const auto& end : {at_line, moved(b, particles, {.to_radius = 60}, {}, change)}) {
    const Plane plane{row(end.position, 0), row(end.axes, 0), row(end.axes, 1)};
    const auto on_plane = moved(b, particles, {.to = plane});
    const auto parameters = [&](Index i) {
      return parameters_of({row(on_plane.position, i), row(on_plane.momentum, i), -1}, plane);
    };
    check(end.covariance, parameters(1), parameters(2));
  }
}

TEST_CASE("material on the way slows and scatters a track, in either direction", "[tracking]") {
  const Material iron = Material::named("iron");
  // Only the pipe lies in the way, and it does so twice.
  const std::vector<Layer> layers{{.thickness = 0.1, .material = iron, .radius = 3},
                                  {.thickness = 1, .radius = 5, .extent = {10, 20}},
                                  {{{50, 0, 0}, across_x.u, across_x.v}, {1, 1}, 1}};
  const Particle start{{-10, 0, 0}, {0.5, 0, 0}};
  const auto slowed = [&](double p) {
    return std::sqrt(std::pow(std::hypot(p, pion_mass) - energy_loss(iron, 0.1, p, pion_mass), 2) -
                     pion_mass * pion_mass);
  };
  const double first = scattering_angle(iron, 0.1, 0.5, pion_mass),
               second = scattering_angle(iron, 0.1, slowed(0.5), pion_mass);
  const auto out = moved({}, {start}, {.length = 30}, layers);
  CHECK_THAT(out.momentum[0], WithinRel(slowed(slowed(0.5)), 1e-6));
  CHECK_THAT(out.covariance[0],
             WithinRel(std::pow(23 * first, 2) + std::pow(17 * second, 2), 1e-4));
  CHECK_THAT(out.covariance[18], WithinRel(first * first + second * second, 1e-4));

  const auto back =
      moved({}, {{row(out.position, 0), row(out.momentum, 0)}}, {.length = -30}, layers);
  CHECK_THAT(back.momentum[0], WithinRel(0.5, 1e-6));
  CHECK_THAT(back.covariance[0],
             WithinRel(std::pow(7 * first, 2) + std::pow(13 * second, 2), 1e-4));

  // A track on a layer is before its material.
  const auto momentum = [&](double x, double length) {
    return moved({}, {{{x, 0, 0}, start.momentum}}, {.length = length}, layers).momentum[0];
  };
  CHECK_THAT(momentum(3, 1), WithinRel(slowed(0.5), 1e-6));
  CHECK_THAT(momentum(3, -1), WithinRel(0.5, 1e-12));
  CHECK_THAT(momentum(2, 1), WithinRel(0.5, 1e-12));
  CHECK_THAT(slowed(momentum(4, -1)), WithinRel(0.5, 1e-6));

  const auto stopped = moved({}, {{start.position, {0.02, 0, 0}}}, {.length = 30}, layers);
  CHECK(stopped.status[0] == code(TrackStatus::missed));
  CHECK_THAT(stopped.position[0], WithinAbs(-3, 1e-6));
}

TEST_CASE("propagate refuses a radius or a line that makes no sense", "[tracking]") {
  const auto check = [](const PropagateOptions& options, const std::string& message) {
    CHECK_THROWS_WITH(moved({}, {{{}, {1, 0, 0}}}, options), ContainsSubstring(message));
  };
  check({.to_radius = 0}, "for the z axis itself, go to a line");
  check({.to_line = Line{{}, {}}}, "a finite direction that is not 0");
  check({.direction = Direction::forward, .to_line = Line()}, "a line takes no direction");
  check({.length = 1, .to_radius = 1}, "either a plane or a length");
}

}  // namespace knode::test
