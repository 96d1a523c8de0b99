#include "reference.hpp"

#include <knode/io/field_file.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

Propagated<HostArray> moved(const Field& field, const std::vector<Particle>& particles,
                            const PropagateOptions& options) {
  Graph graph;
  const Propagated<Value> result = propagate(field, tracks_of(graph, particles), options);
  Evaluator evaluator(graph);
  return read_all(evaluator, result);
}

void check_end(const Propagated<HostArray>& result, Index i, const Particle& expected, double cm) {
  INFO("track " << i);
  CHECK(result.status[i] == 0);
  CHECK(norm(row(result.position, i) - expected.position) < cm);
  CHECK(norm(row(result.momentum, i) - expected.momentum) < cm / 10 * norm(expected.momentum));
}

std::vector<Particle> read_particles(const std::string& file, const std::string& prefix) {
  const auto read = [&](const std::string& name) { return io::read_dataset(file, prefix + name); };
  const HostArray position = read("start_position"), momentum = read("start_momentum"),
                  charge = read("charge");
  std::vector<Particle> particles(charge.size());
  for (Index i = 0; i < charge.size(); ++i)
    particles[i] = {row(position, i), row(momentum, i), charge[i]};
  return particles;
}

// The transport of the covariance v v^T is (J v)(J v)^T, and J v is a finite difference.
void check_jacobian(const Field& field, const Plane& from, const Parameters& start, const Plane& to,
                    double tolerance) {
  const PropagateOptions options{.to = to, .steps = {.tolerance = 1e-8}};
  constexpr Index n = 6;
  constexpr Parameters scales{1, 1, 0.03, 0.03, 0.1};
  constexpr double h = 1e-2;
  const auto shift = [&](Index k, Index i) { return k == i || k == 5 ? scales[i] : 0; };
  std::vector<Particle> shifted;
  for (Index k = 0; k < 2 * n; ++k) {
    Parameters parameters = start;
    for (int i = 0; i < 5; ++i) parameters[i] += (k < n ? h : -h) * shift(k % n, i);
    shifted.push_back(particle_at(parameters, from));
  }
  const Propagated<HostArray> ends = moved(field, shifted, options);
  REQUIRE(all_ok(ends.status));
  const auto change = [&](Index k, Index i) {
    const auto end = [&](Index m) {
      return parameters_of({row(ends.position, m), row(ends.momentum, m), shifted[m].charge}, to);
    };
    return (end(k)[i] - end(k + n)[i]) / (2 * h * scales[i]);
  };

  Graph graph;
  Tracks<Value> tracks = tracks_of(graph, std::vector(n, particle_at(start, from)));
  tracks.covariance = graph.constant(tabulate(
      {n, 5, 5}, [&](Index i) { return shift(i / 25, i / 5 % 5) * shift(i / 25, i % 5); }));
  tracks.axes = graph.constant(rows({from.u, from.v}));
  const HostArray covariance = evaluate(propagate(field, tracks, options).covariance);
  check_close(tabulate({n, 5, 5},
                       [&](Index i) { return covariance[i] / scales[i / 5 % 5] / scales[i % 5]; }),
              tabulate({n, 5, 5},
                       [&](Index i) { return change(i / 25, i / 5 % 5) * change(i / 25, i % 5); }),
              tolerance);
}

}  // namespace

TEST_CASE("in a uniform field a track is a helix", "[tracking]") {
  Random random(GENERATE(1, 2, 3));
  const Point b = random_point(random, 2);
  std::vector<Particle> particles(37);
  for (Particle& particle : particles) {
    particle = {random_point(random, 50), random.uniform(0.05, 3) * unit(random_point(random, 1)),
                GENERATE(-1.0, 2.0)};
  }
  const double path = GENERATE(150.0, -400.0, 0.0), tolerance = GENERATE(1e-4, 1e-9);
  const auto result = moved(Field(b), particles, {.length = path, .steps = {tolerance}});
  for (Index i = 0; i < std::ssize(particles); ++i) {
    check_end(result, i, helix(particles[i], b, path), 3 * tolerance);
    CHECK_THAT(result.path_length[i], WithinAbs(path, 1e-9));
  }
}

TEST_CASE("the tolerance holds at any angle to the field", "[tracking]") {
  const HostArray wide = linspace(-1e5, 1e5, 3);
  const Field field =
      GENERATE(false, true)
          ? Field(solenoid)
          : Field(tabulate_map(wide, wide, wide, [](const Point&) { return solenoid; }));
  const auto shallow = moved(field, {{{}, {0.1, 0, 2.9}}}, {.to = Plane::at_z(300)});
  CHECK(norm(row(shallow.position, 0) - Point{9.6941558, -3.1066957, 300}) < 1e-4);

  Random random(6);
  std::vector<Particle> particles(is_sanitized ? 40 : 400);
  for (Particle& particle : particles) {
    const double theta = 1.5 * std::pow(1e-4, std::pow(random.uniform(0, 1), 2)),
                 phi = random.uniform(-pi, pi);
    particle.momentum =
        0.1 * std::pow(200, random.uniform(0, 1)) *
        Point{std::sin(theta) * std::cos(phi), std::sin(theta) * std::sin(phi), std::cos(theta)};
  }
  const double tolerance = GENERATE(1e-2, 1e-4, 1e-6);
  const auto on_plane = moved(field, particles, {.to = Plane::at_z(300), .steps = {tolerance}});
  const auto after_length = moved(field, particles, {.length = -1000, .steps = {tolerance}});
  for (Index i = 0; i < std::ssize(particles); ++i) {
    const Particle& start = particles[i];
    check_end(on_plane, i, helix(start, solenoid, 300 / unit(start.momentum)[2]), tolerance);
    check_end(after_length, i, helix(start, solenoid, -1000), tolerance);
  }
}

TEST_CASE("a track stops on any plane, ahead or behind", "[tracking]") {
  Random random(4);
  for (int round = 0; round < 40; ++round) {
    const Point b = random_point(random, 1);
    const Particle start{random_point(random, 50), unit(random_point(random, 1))};
    const double path = random.uniform(-100, 100);
    const Particle end = helix(start, b, path);
    const Plane plane = random_plane(random, end.position, (round % 2 - 0.5) * end.momentum);
    const auto result = moved(Field(b), {start}, {.to = plane, .steps = {1e-7}});
    check_end(result, 0, end, 1e-5);
    CHECK_THAT(result.path_length[0], WithinAbs(path, 1e-5));
  }
}

TEST_CASE("a track that is told its direction turns round to get there", "[tracking]") {
  const Point b{0, 1, 0};
  const Particle start{{}, {0, 0, 0.1}};
  const double radius = 0.1 / light_speed, short_way = radius * std::asin(10 / radius);
  const auto path = [&](double z, Direction direction) {
    return moved(Field(b), {start}, {.to = Plane::at_z(z), .direction = direction}).path_length[0];
  };
  CHECK_THAT(path(-10, Direction::nearest), WithinAbs(-short_way, 1e-3));
  CHECK_THAT(path(-10, Direction::forward), WithinAbs(pi * radius + short_way, 1e-3));
  CHECK_THAT(path(10, Direction::backward), WithinAbs(-pi * radius - short_way, 1e-3));
  CHECK(path(0, Direction::forward) == 0);
}

TEST_CASE("tracks through a real dipole end where the reference's do", "[tracking]") {
  const std::string file = reference_file("data/real_field_tracks.h5");
  const Field field(io::read_field_map(reference_file("data/real_field.h5")));
  const PropagateOptions options{.to = Plane::at_z(30), .steps = {1e-5}};
  const std::vector<Particle> particles = read_particles(file, "/");
  REQUIRE(particles.size() == 200);
  const HostArray position = io::read_dataset(file, "/end_position"),
                  momentum = io::read_dataset(file, "/end_momentum");
  const auto result = moved(field, particles, options);
  std::vector<Particle> ends;
  for (Index i = 0; i < 200; ++i) {
    ends.push_back({row(position, i), row(momentum, i), particles[i].charge});
    check_end(result, i, ends.back(), 1e-3);
  }
  check_close(result.path_length, io::read_dataset(file, "/path_length"), 1e-5);

  for (Index i = 0; i < 200; i += 5) {
    const Plane start = Plane::at_z(particles[i].position[2]);
    check_end(moved(field, {ends[i]}, {.to = start, .steps = {1e-5}}), 0, particles[i], 1e-3);
  }

  CHECK(moved(field, read_particles(file, "/unreached/"), options).status.values() ==
        std::vector(7, code(TrackStatus::missed)));
}

TEST_CASE("tracks through a real quadrupole follow small classical steps", "[tracking]") {
  const FieldMap map = io::read_field_map(reference_file("data/quad_field.h5"));
  Random random(5);
  std::vector<Particle> particles(20);
  for (Particle& particle : particles) {
    particle = {{random.uniform(-0.4, 0.4), random.uniform(-0.4, 0.4), -6},
                Point{0, 0, 0.3} + random_point(random, 0.005)};
  }
  const Plane plane = Plane::at_z(20);
  const auto result = moved(Field(map), particles, {.to = plane, .steps = {1e-6}});
  for (Index i = 0; i < 20; ++i)
    check_end(result, i, integrate(particles[i], trilinear(map), plane, 1e-3), 1e-4);
}

TEST_CASE("a track bends inside a map and is straight outside", "[tracking]") {
  const Point b{0, 0, 1};
  const FieldFunction uniform = [&](const Point&) { return b; };
  const double radius = 0.3 / light_speed;
  const auto straight = [](Particle particle, double path) {
    particle.position = particle.position + path * unit(particle.momentum);
    return particle;
  };
  const auto check = [](const FieldMap& map, const Particle& start, double path,
                        const Particle& end) {
    const Point position{3, -2, 1};
    const auto result =
        moved(Field(map, {.position = position}), {{start.position + position, start.momentum}},
              {.length = path, .steps = {1e-7}});
    check_end(result, 0, {end.position + position, end.momentum}, 1e-5);
  };
  const Particle start{{-50, 0, 0}, {0.3, 0, 0}};
  const HostArray wide = linspace(-100, 100, 3);

  SECTION("a box") {
    const double arc = radius * std::asin(20 / radius);
    check(tabulate_map(linspace(-10, 10, 2), wide, wide, uniform), start, 100 + arc,
          straight(helix(straight(start, 40), b, arc), 60));
  }
  SECTION("two mirror images with a gap between them") {
    FieldMap map = tabulate_map(linspace(10, 20, 2), wide, wide, uniform);
    map.symmetry = Symmetry::trans;
    const double first = radius * std::asin(10 / radius), gap = 20 / std::cos(first / radius);
    const double second = radius * std::asin(20 / radius) - first;
    check(map, start, 30 + first + gap + second + 50,
          straight(helix(straight(helix(straight(start, 30), b, first), gap), b, second), 50));
  }
  SECTION("a cylinder") {
    const FieldMap map{
        .r = {0, 30}, .z = {-100, 100}, .b = tabulate({2, 2, 2}, [](Index i) { return i % 2; })};
    const double arc = 2 * radius * std::atan(30 / radius);
    check(map, start, 20 + arc + 70, straight(helix(straight(start, 20), b, arc), 70));
  }
}

TEST_CASE("a track bends between a solenoid's map and its mirror image", "[tracking]") {
  const Point b{0, 0, 2};
  const HostArray half = linspace(1, 41, GENERATE(2, 21, 41));
  FieldMap map = tabulate_map(half, half, linspace(-50, 50, 3), [&](const Point&) { return b; });
  map.symmetry = Symmetry::solenoid;
  const Particle start{{-10, 0, 0}, {1, 0, 0.2}};
  check_end(moved(Field(map), {start}, {.length = 30}), 0, helix(start, b, 30), 1e-3);
}

TEST_CASE("no step passes a gap by", "[tracking]") {
  const Point b{0, 1, 0};
  const FieldFunction uniform = [&](const Point&) { return b; };
  const double gap = GENERATE(0.3, 2.0, 10.0), radius = 0.5 / light_speed;
  const HostArray wide = linspace(0, 900, 2);
  FieldMap map = tabulate_map(wide, wide, linspace(gap, 900, 2), uniform);
  map.symmetry = Symmetry::sym3;
  Random random(1);
  std::vector<Particle> particles(50);
  for (Particle& particle : particles) {
    const double angle = random.uniform(-0.3, 0.3);
    particle = {{0, 1, random.uniform(-90, -20)},
                {0.5 * std::sin(angle), 0, 0.5 * std::cos(angle)}};
  }
  const auto result = moved(Field(map), particles, {.to = Plane::at_z(20), .steps = {1e-2}});
  for (Index i = 0; i < 50; ++i) {
    // The sine falls by 1 / radius for each cm of z in the field.
    const double bent = (20 - 2 * gap - particles[i].position[2]) / radius;
    CHECK_THAT(row(result.momentum, i)[0], WithinAbs(particles[i].momentum[0] - 0.5 * bent, 2e-4));
  }
}

TEST_CASE("a track that runs along a face may bend in or out", "[tracking]") {
  const FieldMap map = example_dipole();
  const Particle in{{158, 0, 300}, {0, 0, 1}, 1}, out{in.position, in.momentum, -1};
  const auto result = moved(Field(map), {in, out}, {.to = Plane::at_z(700)});
  check_end(result, 1, {{158, 0, 700}, out.momentum}, 1e-6);
  CHECK(result.status[0] == 0);
  CHECK(row(result.position, 0)[0] < 150);
}

TEST_CASE("the covariance moves with the Jacobian of finite differences", "[tracking]") {
  Random random(GENERATE(1, 2, 3));
  const Parameters start{1.3, -2.1, 0.1, -0.05, GENERATE(-1.0, 0.6)};
  const Plane from = random_plane(random, {1, 2, -40}, {0, 0, 1}),
              to = random_plane(random, {0, 0, 45}, {0, 0, 1});
  // Its interpolation is exact, so that finite differences cross no kinks.
  const FieldFunction sloped = [](const Point& p) {
    return Point{0.3 + 0.02 * p[1], 1 + 0.02 * p[0] + 0.01 * p[2], 0.5 + 0.01 * p[1]};
  };
  const HostArray wide = linspace(-60, 60, 4), half = linspace(0, 60, 3);

  SECTION("uniform") { check_jacobian(Field(Point{0.5, -1, 2}), from, start, to, 1e-5); }
  SECTION("backwards") { check_jacobian(Field(Point{0.5, -1, 2}), to, start, from, 1e-5); }
  SECTION("through the faces of a map") {
    const Field field(tabulate_map(wide, wide, linspace(-20, 20, 3), sloped));
    check_jacobian(field, from, start, to, 1e-3);
    check_jacobian(field, to, start, from, 1e-3);
  }
  SECTION("in mirror images") {
    FieldMap map = tabulate_map(half, half, wide, [](const Point& p) {
      return Point{0.02 * p[0], 0.02 * p[1], 1 + 0.01 * p[2]};
    });
    map.symmetry = Symmetry::solenoid;
    check_jacobian(Field(map), from, start, to, 1e-3);
  }
  SECTION("in a cylinder") {
    const HostArray b = tabulate({3, 4, 3}, [&](Index i) {
      const double r = half[i / 12], z = wide[i / 3 % 4];
      return Point{0.02 * r, 0.03 * r, 1 + 0.01 * z}[i % 3];
    });
    check_jacobian(Field(FieldMap{.r = half.values(), .z = wide.values(), .b = b}), from, start, to,
                   1e-3);
  }
}

TEST_CASE("a track that cannot arrive stops soon, and alone", "[tracking]") {
  const Particle good{{}, {0, 0, 5}};
  const std::vector<Particle> particles{{{}, {0, 0, 0.1}},
                                        good,
                                        {{}, {0, 1, 0}},
                                        {{}, {0, 0, 0}},
                                        {{not_a_number, 0, 0}, {0, 0, 1}},
                                        {{}, {0, 0, infinity}},
                                        {{}, {0, 0, 1e-9}},
                                        {{}, {0, 0, 1}, 0}};
  const Field field(Point{0, 1, 0});
  const PropagateOptions options{.to = Plane::at_z(100)};
  const auto result = moved(field, particles, options);
  const double missed = code(TrackStatus::missed), invalid = code(TrackStatus::invalid);
  check_close(result.status, {missed, 0, missed, invalid, invalid, invalid, missed, 0});
  CHECK(result.path_length[0] < 5 * 2 * pi * 33.356);
  CHECK_THAT(norm(row(result.position, 0) - Point{-33.356, 0, 0}), WithinAbs(33.356, 0.01));
  CHECK(std::isnan(row(result.position, 3)[0]));
  CHECK(row(result.position, 1) == row(moved(field, {good}, options).position, 0));
  CHECK(row(result.position, 7) == Point{0, 0, 100});

  const auto cut_short = moved(field, {particles[0]}, {.length = 1e6, .steps = {.max_steps = 50}});
  CHECK(cut_short.status[0] == code(TrackStatus::too_many_steps));
}

TEST_CASE("without a field a track is straight", "[tracking]") {
  const auto result = moved(Field(), {{{}, {1, 0, 1}}}, {.to = Plane::at_z(100)});
  check_close(result.position, rows({{100, 0, 100}}));
  check_close(result.path_length, {141.4213562373095});
}

TEST_CASE("propagate refuses options and shapes that make no sense", "[tracking]") {
  Graph graph;
  Tracks<Value> tracks = tracks_of(graph, {{{}, {0, 0, 1}}, {{}, {0, 0, 1}}});
  const auto check = [&](const PropagateOptions& options, const std::string& message) {
    CHECK_THROWS_WITH(propagate(Field(), tracks, options), ContainsSubstring(message));
  };
  check({}, "either a plane or a length");
  check({.length = not_a_number}, "the length must be finite");
  check({.to = Plane{.u = {1, 1, 0}}}, "axes must have length 1");
  check({.length = 1, .steps = {0}}, "the tolerance must be at least");
  tracks.charge = graph.constant({1, 1, 1});
  check({.length = 1}, "'charge' has the shape [3], not [2]");
  CHECK(moved(Field(), {}, {.length = 1}).position.shape() == Shape{0, 3});
}

}  // namespace knode::test
