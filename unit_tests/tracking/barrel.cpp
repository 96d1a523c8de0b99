// Fits of tracks in cylinders and discs.

#include "reference.hpp"

#include <knode/inference/warnings.hpp>

namespace knode::test {
namespace {

struct Reconstructed {
  FittedTracks<HostArray> fit;
  Propagated<HostArray> perigee;
};

Reconstructed reconstructed(const std::vector<Layer>& layers, const HostArray& hits,
                            const TrackFitOptions& options = {}) {
  Graph graph;
  const Field field(solenoid);
  const Value detector = graph.constant(detector_table(layers));
  const FittedTracks<Value> fit = fit_tracks(field, detector, {graph.constant(hits)}, options);
  const Propagated<Value> end = propagate(field, detector, fit.tracks, {.to_line = Line()});
  Evaluator evaluator(graph);
  return {read_all(evaluator, fit), read_all(evaluator, end)};
}

// At most one fit in a thousand may fail.
void check_perigees(const Reconstructed& result, const std::vector<Particle>& particles) {
  const Index n = std::ssize(particles);
  CHECK(1000 * (n - std::ranges::count(result.fit.status.values(), 0)) <= n);
  for (int k = 0; k < 5; ++k) {
    INFO("parameter " << k);
    std::vector<double> pulls;
    for (Index i = 0; i < n; ++i) {
      if (result.fit.status[i] != 0) continue;
      pulls.push_back((result.perigee.perigee[5 * i + k] - perigee_of(particles[i])[k]) /
                      std::sqrt(result.perigee.perigee_covariance[25 * i + 6 * k]));
    }
    check_pulls(pulls);
  }
}

constexpr Index many = is_sanitized ? 200 : 8000;

}  // namespace

TEST_CASE("tracks in a barrel have true perigees, also with bad hits", "[tracking]") {
  Random random(1);
  const std::vector<Particle> particles = barrel_particles(random, many);
  HostArray hits = simulate_barrel(particles, solenoid, barrel(), random);
  const Reconstructed clean = reconstructed(barrel(), hits);
  REQUIRE(all_ok(clean.fit.status));
  check_perigees(clean, particles);
  check_chi_squares(clean.fit.chi2, clean.fit.ndf);

  const double shift = GENERATE(0.2, 3.0);
  std::vector<bool> is_bad(hits.size() / 2);
  for (Index k = 0; k < std::ssize(is_bad); ++k) {
    is_bad[k] = random.uniform(0, 1) < 0.02 && !std::isnan(hits[2 * k]);
    const double angle = random.uniform(-pi, pi);
    hits[2 * k] += is_bad[k] ? shift * std::cos(angle) : 0;
    hits[2 * k + 1] += is_bad[k] ? shift * std::sin(angle) : 0;
  }
  const Reconstructed cut = reconstructed(barrel(), hits, {.outlier_cut = 16});
  check_perigees(cut, particles);
  double found = 0, wronged = 0;
  for (Index k = 0; k < std::ssize(is_bad); ++k)
    (is_bad[k] ? found : wronged) += cut.fit.outliers[k];
  CHECK(found > 0.9 * std::ranges::count(is_bad, true));
  CHECK(wronged < 0.002 * 10 * many);
}

TEST_CASE("two bad hits side by side do not cost the good ones", "[tracking]") {
  Random random(2);
  std::vector<Particle> particles = barrel_particles(random, 100);
  for (Particle& particle : particles) particle.momentum = 8 * unit(particle.momentum);
  HostArray hits = simulate_barrel(particles, solenoid, barrel(), random);
  const auto is_bad = [](Index k) { return k % 11 == 3 + k / 11 % 5 || k % 11 == 4 + k / 11 % 5; };
  for (Index k = 0; k < hits.size() / 2; ++k) hits[2 * k] += is_bad(k) ? 0.5 : 0;
  check_close(reconstructed(barrel(), hits, {.outlier_cut = 25}).fit.outliers,
              tabulate({100, 11}, is_bad));
}

TEST_CASE("a hit that is far off never turns a track round", "[tracking]") {
  Random random(8);
  const std::vector<Particle> particles = barrel_particles(random, many / 8);
  HostArray hits = simulate_barrel(particles, solenoid, barrel(), random);
  for (Index i = 0; i < many / 8; ++i) {
    for (const int k : {0, 1}) hits[22 * i + 2 * (1 + i % 10) + k] += 15 * random.normal();
  }
  const FittedTracks<HostArray> fit = reconstructed(barrel(), hits, {.outlier_cut = 16}).fit;
  CHECK(std::ranges::count(fit.status.values(), 0) > many / 10);
  for (Index i = 0; i < many / 8; ++i)
    CHECK((fit.status[i] != 0 || dot(row(fit.tracks.momentum, i), particles[i].momentum) > 0));
}

TEST_CASE("slow tracks that graze their last layer are fitted", "[tracking]") {
  std::vector<Layer> layers = barrel();
  layers.resize(8);
  Random random(3);
  std::vector<Particle> particles = barrel_particles(random, many / 4);
  for (Particle& particle : particles) {
    // The diameter of its circle is a little more than the last radius, of 50 cm.
    const double pt = std::hypot(particle.momentum[0], particle.momentum[1]);
    particle.momentum = random.uniform(0.151, 0.156) / pt * particle.momentum;
  }
  const HostArray hits = simulate_barrel(particles, solenoid, layers, random);
  const Reconstructed result = reconstructed(layers, hits, {.smoothed = true});
  REQUIRE(all_ok(result.fit.status));
  check_perigees(result, particles);
  check_chi_squares(result.fit.chi2, result.fit.ndf);
  Index grazing = 0;
  for (Index i = 0; i < many / 4; ++i) grazing += std::abs(result.fit.states[40 * i + 37]) > 6;
  CHECK(grazing > many / 40);
}

TEST_CASE("tracks that curl back are followed the long way round", "[tracking]") {
  const std::vector<double> radii{4, 8, 20};
  std::vector<Layer> layers;
  for (const int k : {0, 1, 2, 2, 1})
    layers.push_back({.resolution = {0.002, 0.005}, .radius = radii[k]});
  Random random(9);
  const Index n = many / 8;
  HostArray hits = HostArray::zeros({n, 5, 2});
  std::vector<Particle> particles;
  for (Index i = 0; i < n; ++i) {
    // Between its two hits on the last cylinder, it turns by 2 to 4 radians.
    const double radius = random.uniform(11.5, 18.5), phi = random.uniform(-pi, pi);
    const double pt = light_speed * solenoid[2] * radius, slope = random.uniform(-0.6, 0.6);
    particles.push_back({{}, pt * Point{std::cos(phi), std::sin(phi), slope}, i % 2 ? -1.0 : 1.0});
    for (int k = 0; k < 5; ++k) {
      const double outwards = 2 * std::asin(layers[k].radius / (2 * radius));
      const double path = (k < 3 ? outwards : 2 * pi - outwards) * radius * std::hypot(1, slope);
      const auto [x, y, z] = helix(particles.back(), solenoid, path).position;
      hits[10 * i + 2 * k] = layers[k].radius * std::atan2(y, x) + 0.002 * random.normal();
      hits[10 * i + 2 * k + 1] = z + 0.005 * random.normal();
    }
  }
  const Reconstructed result = reconstructed(layers, hits);
  check_perigees(result, particles);
  REQUIRE(all_ok(result.fit.status));
  check_chi_squares(result.fit.chi2, result.fit.ndf);
}

TEST_CASE("one detector has cylinders and discs, whose edges the tracks heed", "[tracking]") {
  std::vector<Layer> layers = barrel();
  for (Layer& layer : layers) layer.extent = {-60, 60};
  const bool polar = GENERATE(false, true);
  for (const double z : {65, 80, 100, 125, 150}) {
    for (const double side : {-1, 1})
      layers.push_back({Plane::at_z(side * z), {0.002, 0.1}, 0.05, {}, 0, {5, 70}, polar});
  }
  Random random(4);
  std::vector<Particle> particles = barrel_particles(random, many / 2);
  // None of these curls up before the discs.
  for (Particle& particle : particles) particle.momentum = 3 * particle.momentum;
  const HostArray hits = simulate_barrel(particles, solenoid, layers, random);
  const Reconstructed result = reconstructed(layers, hits);
  check_perigees(result, particles);
  check_chi_squares(result.fit.chi2, result.fit.ndf);

  Graph graph;
  const HostArray own =
      evaluate(simulate_hits(Field(solenoid), graph.constant(detector_table(layers)),
                             tracks_of(graph, particles))
                   .hits);
  check_perigees(reconstructed(layers, own), particles);
  Index differences = 0;
  for (Index i = 0; i < hits.size(); ++i) differences += std::isnan(own[i]) != std::isnan(hits[i]);
  CHECK(differences < hits.size() / 500);
}

TEST_CASE("a track begins at the beam pipe only if no layer has missed it", "[tracking]") {
  Random random(5);
  const std::vector<Particle> particles{{{}, {1, 0, 0}}, {{9, 0, 0}, {1, 0.1, 0}}};
  const FittedTracks<HostArray> fit =
      reconstructed(barrel(), simulate_barrel(particles, solenoid, barrel(), random)).fit;
  for (const auto& [i, radius] : {std::pair(0, 2.0), std::pair(1, 11.6)}) {
    const auto [x, y, z] = row(fit.tracks.position, i);
    CHECK_THAT(std::hypot(x, y), WithinAbs(radius, 1e-9));
    CHECK_THAT(fit.state[5 * i], WithinAbs(radius * std::atan2(y, x), 1e-9));
    CHECK(norm(row(fit.tracks.axes, 2 * i) - Point{-y / radius, x / radius, 0}) < 1e-9);
  }
}

TEST_CASE("hits on cylinders may be given in any turn, or as points in space", "[tracking]") {
  Random random(6);
  std::vector<Particle> particles = barrel_particles(random, 30);
  particles[0] = {{}, {-1, -0.05, 0}};  // it crosses phi = pi
  const std::vector<Layer> layers = barrel();
  const HostArray hits = simulate_barrel(particles, solenoid, layers, random);
  const FittedTracks<HostArray> plain = reconstructed(layers, hits).fit;
  REQUIRE(all_ok(plain.status));
  const auto check = [&](const std::vector<Layer>& detector, const HostArray& same) {
    const FittedTracks<HostArray> fit = reconstructed(detector, same).fit;
    check_close(fit.tracks.momentum, plain.tracks.momentum, 1e-5);
    check_close(fit.chi2, plain.chi2, 1e-3);
  };
  check(layers, tabulate(hits.shape(), [&](Index i) {
          return hits[i] + (i % 2 == 0 && hits[i] < 0 ? 2 * pi * layers[i / 2 % 11].radius : 0);
        }));
  // A point in space brings its own radius.
  std::vector<Layer> nominal = layers;
  for (int k = 1; k <= 10; ++k) nominal[k].radius += 0.3;
  const HostArray points = tabulate({30, 11, 3}, [&](Index i) {
    const double radius = layers[i / 3 % 11].radius, phi = hits[i / 3 * 2] / radius;
    return Point{radius * std::cos(phi), radius * std::sin(phi), hits[i / 3 * 2 + 1]}[i % 3];
  });
  check(nominal, points);
  const HostArray in_mm = tabulate(points.shape(), [&](Index i) { return 10 * points[i]; });
  CHECK(reconstructed(layers, in_mm).fit.status.values() ==
        std::vector(30, code(TrackStatus::invalid)));
}

TEST_CASE("a track's fit has the same bits, whichever tracks are fitted with it", "[tracking]") {
  Random random(7);
  HostArray hits = simulate_barrel(barrel_particles(random, 37), solenoid, barrel(), random);
  for (Index i = 0; i < hits.size(); i += 34) hits[i] += 0.3;
  const TrackFitOptions options{.smoothed = true, .outlier_cut = 16};
  const FittedTracks<HostArray> few = reconstructed(barrel(), hits, options).fit;
  // On a GPU, the number of tracks decides how many threads work on each.
  const Index n = is_sanitized ? 100 : GENERATE(2000, 4000, 8000, 20'000);
  const FittedTracks<HostArray> all =
      reconstructed(barrel(), tabulate({n, 11, 2}, [&](Index i) { return hits[i % hits.size()]; }),
                    options)
          .fit;
  const auto check = [](const HostArray& repeated, const HostArray& once) {
    CHECK(identical(repeated,
                    tabulate(repeated.shape(), [&](Index i) { return once[i % once.size()]; })));
  };
  check(all.state, few.state);
  check(all.tracks.covariance, few.tracks.covariance);
  check(all.chi2, few.chi2);
  check(all.residuals, few.residuals);
  check(all.outliers, few.outliers);
}

TEST_CASE("a detector's table holds its layers, and refuses shapes that make no sense",
          "[tracking]") {
  CHECK(detector_table(spectrometer()).shape() == Shape{10, 16});
  const HostArray table = detector_table(barrel());
  CHECK(identical(detector_table(detector_layers(table)), table));
  CHECK_THROWS_WITH(detector_table({{.radius = -1}}), ContainsSubstring("layer 0: its radius"));
  CHECK_THROWS_WITH(detector_table({{.extent = {5, 3}}}), ContainsSubstring("[5, 3] is empty"));
  CHECK_THROWS_WITH(detector_table({{.radius = 1, .polar = true}}),
                    ContainsSubstring("cannot be polar"));
  // The Particle Data Group's radiation lengths, in g/cm^2.
  for (const auto& [name, length] :
       {std::pair("air", 36.62), {"carbon", 42.70}, {"iron", 13.84}, {"lead", 6.37}}) {
    const Material material = Material::named(name);
    CHECK_THAT(material.radiation_length * material.density, WithinRel(length, 1e-3));
  }
}

TEST_CASE("each tracking node warns of a mass that seems to be in MeV", "[tracking]") {
  Graph graph;
  Random random(1);
  const Field field(solenoid);
  const Value detector = graph.constant(detector_table(barrel()));
  const Tracks<Value> tracks = tracks_of(graph, barrel_particles(random, 2));
  const Hits<Value> hits{simulate_hits(field, detector, tracks, {}).hits};
  const Tracks<Value> fitted = fit_tracks(field, detector, hits).tracks;
  const auto results_for = [&](double mass) {
    return std::vector{
        simulate_hits(field, detector, tracks, {.mass = mass}).state,
        propagate(field, tracks, {.to_radius = 20, .mass = mass}).status,
        fit_tracks(field, detector, hits, {.mass = mass}).chi2,
        fit_vertices(field, fitted, {.masses = graph.constant(HostArray{pion_mass, mass})}).mass};
  };
  const std::vector<Value> in_mev = results_for(105.7), in_gev = results_for(0.1057);
  const Value both =
      fit_vertices(field, fitted, {.masses = graph.constant(HostArray{139.57, 493.7})}).mass;
  Evaluator evaluator(graph);
  CHECK(point_warnings(evaluator, in_gev).empty());
  CHECK(point_warnings(evaluator, {both}).size() == 2);
  for (const Value& result : in_mev) {
    const std::vector<std::string> warnings = point_warnings(evaluator, {result});
    REQUIRE(warnings.size() == 1);
    CHECK_THAT(warnings[0], ContainsSubstring("muon's in MeV; for that particle, give 0.1057"));
  }
}

}  // namespace knode::test
