#include "reference.hpp"

namespace knode::test {
namespace {

using Fitted = FittedTracks<HostArray>;

Fitted fitted(const Field& field, const std::vector<Layer>& layers,
              const Hits<std::optional<HostArray>>& hits, TrackFitOptions options = {}) {
  Graph graph;
  const auto add = [&](const std::optional<HostArray>& array) {
    return array ? graph.constant(*array) : Value();
  };
  options.smoothed = true;
  const FittedTracks<Value> fit =
      fit_tracks(field, graph.constant(detector_table(layers)),
                 {add(hits.coordinates), add(hits.layers), add(hits.errors)}, options);
  Evaluator evaluator(graph);
  return read_all(evaluator, fit);
}

// [n, width] of [n, layers, width].
HostArray on_layer(const HostArray& array, Index layer) {
  const Index n = array.shape()[0], layers = array.shape()[1], width = array.size() / n / layers;
  return tabulate({n, width},
                  [&](Index i) { return array[(i / width * layers + layer) * width + i % width]; });
}

void check_fit(const Fitted& fit, const Simulation& truth) {
  REQUIRE(all_ok(fit.status));
  check_pulls(fit.state, fit.tracks.covariance, on_layer(truth.states, 0));
  check_chi_squares(fit.chi2, fit.ndf);
  for (Index layer = 1; layer < truth.states.shape()[1]; layer += 2) {
    INFO("layer " << layer);
    check_pulls(on_layer(fit.states, layer), on_layer(fit.covariances, layer),
                on_layer(truth.states, layer));
  }
}

constexpr Index many = is_sanitized ? 300 : 4000;

}  // namespace

TEST_CASE("with no field, the fit is that of a line to correlated hits", "[tracking]") {
  const std::vector<double> z{0, 10, 25, 30, 60};
  constexpr double sigma = 0.005, thickness = 0.2, momentum = 2;
  std::vector<Layer> layers;
  layers.reserve(z.size());
  for (const double each : z)
    layers.push_back({Plane::at_z(each), {sigma, sigma}, thickness, {.density = 0}});
  const HostArray x{0.004, -0.003, 0.011, 0.002, 0.05};
  const HostArray hits = tabulate({1, 5, 2}, [&](Index i) { return i % 2 == 0 ? x[i / 2] : 0; });
  const Fitted fit = fitted(Field(), layers, {hits}, {.assumed_momentum = momentum});

  // Gauss-Jordan elimination on the hits' covariance, beside the columns 1, z and x.
  const double angle = scattering_angle({}, thickness, momentum, pion_mass);
  double table[5][8] = {}, columns[5][3];
  for (int i = 0; i < 5; ++i) {
    table[i][i] = sigma * sigma;
    for (int j = 0; j < 5; ++j) {
      for (int k = 0; k < std::min(i, j); ++k)
        table[i][j] += angle * angle * (z[i] - z[k]) * (z[j] - z[k]);
    }
    for (int c = 0; c < 3; ++c) table[i][5 + c] = columns[i][c] = Point{1, z[i], x[i]}[c];
  }
  for (int k = 0; k < 5; ++k) {
    for (int i = 0; i < 5; ++i) {
      const double factor = i == k ? 0 : table[i][k] / table[k][k];
      for (int j = 0; j < 8; ++j) table[i][j] -= factor * table[k][j];
    }
  }
  const auto sum = [&](int a, int b) {
    double total = 0;
    for (int i = 0; i < 5; ++i) total += columns[i][a] * table[i][5 + b] / table[i][i];
    return total;
  };
  const double determinant = sum(0, 0) * sum(1, 1) - sum(0, 1) * sum(0, 1);
  const double offset = (sum(1, 1) * sum(0, 2) - sum(0, 1) * sum(1, 2)) / determinant;
  const double slope = (sum(0, 0) * sum(1, 2) - sum(0, 1) * sum(0, 2)) / determinant;

  CHECK(fit.status[0] == code(TrackStatus::no_momentum));
  check_close(fit.state, {{1, 5}, {offset, 0, slope, 0, 0}}, 1e-7);
  CHECK_THAT(fit.tracks.covariance[0], WithinRel(sum(1, 1) / determinant, 1e-4));
  CHECK_THAT(fit.tracks.covariance[2], WithinRel(-sum(0, 1) / determinant, 1e-4));
  CHECK_THAT(fit.tracks.covariance[12], WithinRel(sum(0, 0) / determinant, 1e-4));
  CHECK_THAT(fit.chi2[0], WithinRel(sum(2, 2) - offset * sum(0, 2) - slope * sum(1, 2), 1e-4));
  CHECK_THAT(fit.residuals[0], WithinAbs(x[0] - offset, 1e-7));
  CHECK(fit.tracks.covariance[24] == infinity);
  CHECK(fit.ndf[0] == 6);
  CHECK(fit.tracks.charge[0] == 0);
}

TEST_CASE("exact hits give the track back", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(1);
  std::vector<Layer> layers = spectrometer();
  for (Layer& layer : layers) layer.thickness = 0;
  const std::vector<Particle> particles = forward_events(random, 1, 33, 33).particles;
  const HostArray states = simulate(particles, trilinear(map), layers, random).states;
  const HostArray hits = tabulate({33, 10, 2}, [&](Index i) { return states[i / 2 * 5 + i % 2]; });
  const Fitted fit = fitted(Field(map), layers, {hits});
  check_close(fit.states, states, 1e-4);
  check_close(fit.residuals, HostArray::zeros({33, 10, 2}), 1e-4);
  check_close(fit.chi2, HostArray::zeros({33}), 1e-2);
  for (Index i = 0; i < 33; ++i) {
    CHECK(fit.tracks.charge[i] == particles[i].charge);
    CHECK_THAT(norm(row(fit.tracks.momentum, i)), WithinRel(norm(particles[i].momentum), 1e-4));
  }
}

TEST_CASE("tracks with hits missing have true errors on every layer", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(2);
  Simulation truth = simulate(forward_events(random, 1, many, many).particles, trilinear(map),
                              spectrometer(), random);
  for (Index i = 0; i < truth.hits.size(); ++i) {
    if (i % 20 < 18 && random.uniform(0, 1) < 0.15) truth.hits[i] = not_a_number;
  }
  check_fit(fitted(Field(map), spectrometer(), {truth.hits}), truth);
}

TEST_CASE("stereo strips alone seed and fit a track", "[tracking]") {
  const FieldMap map = example_dipole();
  std::vector<Layer> layers;
  for (int station = 0; station < 6; ++station) {
    for (const int k : {0, 1, 2})
      layers.push_back(
          {Plane::at_z(380 + 35 * station + k, 0.1 * (k - 1)), {0.01, infinity}, 0.02});
  }
  Random random(3);
  const Simulation truth =
      simulate(forward_events(random, 1, many, many).particles, trilinear(map), layers, random);
  const HostArray strips = tabulate({many, 18}, [&](Index i) { return truth.hits[2 * i]; });
  check_fit(fitted(Field(map), layers, {strips}), truth);
}

TEST_CASE("slow protons lose energy in the tilted layers of a barrel", "[tracking]") {
  constexpr double proton = 0.93827;
  const Point b{0, 0, 2};
  Random random(4);
  std::vector<Layer> layers;
  for (int k = 1; k <= 6; ++k) {
    // Every other one faces inwards.
    Plane plane = random_plane(random, {6.0 * k, 0, 0}, {k % 2 - 0.5, 0, 0});
    layers.push_back({plane, {0.001, 0.005}, 0.05, Material::named("aluminium")});
  }
  std::vector<Particle> particles(many);
  for (Particle& particle : particles) {
    particle = {{}, Point{0.7, 0, 0} + random_point(random, 0.12), random.integer(0, 1) * 2.0 - 1};
  }
  const Simulation truth = simulate(
      particles, [&](const Point&) { return b; }, layers, random, proton);
  const Fitted fit = fitted(Field(b), layers, {truth.hits}, {.mass = proton});
  check_fit(fit, truth);
  CHECK(row(fit.tracks.momentum, 0)[0] > 0);
}

TEST_CASE("tracks that turn by more than a right angle are fitted", "[tracking]") {
  const Point b{0, 0, 2};
  std::vector<Layer> layers;
  for (int k = -3; k <= 3; ++k)
    layers.push_back({Plane{{8.0 * k, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0.002, 0.005}, 0.01});
  Random random(9);
  std::vector<Particle> particles(many);
  for (Particle& particle : particles) {
    // Its radius is about 30 cm, so it crosses the outer layers at some 55 degrees.
    const Particle middle{{},
                          {random.uniform(0.17, 0.2), 0, random.uniform(-0.2, 0.2)},
                          random.integer(0, 1) * 2.0 - 1};
    particle = helix(middle, b, -33 * norm(middle.momentum) / middle.momentum[0]);
  }
  const Field field(b);
  Graph graph;
  const SimulatedHits<Value> truth = simulate_hits(field, graph.constant(detector_table(layers)),
                                                   tracks_of(graph, particles), {.seed = 1});
  const Fitted fit = fitted(field, layers, {evaluate(truth.hits)});
  REQUIRE(all_ok(fit.status));
  check_pulls(fit.state, fit.tracks.covariance, evaluate(truth.state));
  check_chi_squares(fit.chi2, fit.ndf);
}

TEST_CASE("exact hits on planes that are crossed at 81 to 85 degrees give the track back",
          "[tracking]") {
  const Particle start{{}, {0.35, 0, 0.35 * std::sinh(2.5)}};
  std::vector<Layer> layers;
  for (const double radius : {3.2, 7.2, 11.6, 17.2, 26.0, 36.0, 50.0, 66.0, 82.0, 102.0}) {
    const auto beyond = [&](const Particle& at) {
      return std::hypot(at.position[0], at.position[1]) - radius;
    };
    const Point hit = helix(start, solenoid, first_crossing(start, solenoid, beyond)).position;
    layers.push_back({{hit, {-hit[1] / radius, hit[0] / radius, 0}, {0, 0, 1}}, {0.002, 0.002}});
  }
  const Fitted fit = fitted(Field(solenoid), layers, {HostArray::zeros({1, 10, 2})});
  CHECK(fit.status[0] == 0);
  CHECK(fit.chi2[0] < 1e-3);
  CHECK_THAT(fit.state[4], WithinAbs(0.465917806, 1e-6));
}

TEST_CASE("one hit that is 2 mm off is dropped and marked", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(11);
  HostArray hits =
      simulate(forward_events(random, 1, 10, 10).particles, trilinear(map), spectrometer(), random)
          .hits;
  HostArray without = hits;
  for (Index i = 0; i < 10; ++i) {
    hits[22 * i] += 0.2;
    without[22 * i] = without[22 * i + 1] = not_a_number;
  }
  const Fitted fit = fitted(Field(map), spectrometer(), {hits}, {.outlier_cut = 16});
  const Fitted expected = fitted(Field(map), spectrometer(), {without});
  check_close(fit.outliers, tabulate({10, 10}, [](Index i) { return i % 11 == 0; }));
  check_close(fit.state, expected.state, 1e-4);
  check_close(fit.chi2, expected.chi2, 1e-2);
  check_close(fit.ndf, expected.ndf);
  CHECK_THAT(fit.residuals[22 * 4], WithinAbs(0.2, 0.03));
  CHECK(std::ranges::max(fitted(Field(map), spectrometer(), {hits}).chi2.values()) > 1000);
  CHECK_THROWS_WITH(fitted(Field(map), spectrometer(), {hits}, {.outlier_cut = 0}),
                    ContainsSubstring("must be positive"));
}

// The scattering must be that of the fitted momentum, or slow tracks get too low a chi-square.
TEST_CASE("the chi-square of slow tracks is not biased", "[tracking]") {
  constexpr Index n = is_sanitized ? 500 : 60'000;
  const Field field(example_dipole());
  const Particles gun = particle_gun(
      {.events = n, .vertex = {0, 0, 350}, .momentum = {1, 1.5}, .theta = {0, 0.1}, .seed = 1});
  Graph graph;
  const Value detector = graph.constant(detector_table(spectrometer()));
  const Tracks<Value> tracks{graph.constant(gun.position), graph.constant(gun.momentum),
                             graph.constant(gun.charge)};
  const FittedTracks<Value> fit =
      fit_tracks(field, detector, {simulate_hits(field, detector, tracks, {.seed = 1}).hits});
  Evaluator evaluator(graph);
  check_chi_squares(evaluator.read(fit.chi2), evaluator.read(fit.ndf));
}

TEST_CASE("very fine hits without material have true errors", "[tracking]") {
  const Point b{0, 1, 0};
  std::vector<Layer> layers = spectrometer();
  for (Layer& layer : layers) layer = {layer.plane, {1e-5, 1e-5}};
  Random random(10);
  Simulation truth{HostArray::zeros({many, 10, 2}), HostArray::zeros({many, 10, 5})};
  double *hit = truth.hits.data(), *state = truth.states.data();
  for (const Particle& particle : forward_events(random, 1, many, many).particles) {
    const double p = std::hypot(particle.momentum[0], particle.momentum[2]),
                 sine = particle.momentum[0] / p;
    const double curvature = light_speed * particle.charge / p;
    for (const Layer& layer : layers) {
      const double turn =
          std::asin(sine) -
          std::asin(sine - curvature * (layer.plane.origin[2] - particle.position[2]));
      const Parameters exact = parameters_of(
          helix(particle, b, turn / curvature * norm(particle.momentum) / p), layer.plane);
      state = std::ranges::copy(exact, state).out;
      for (const int i : {0, 1}) *hit++ = exact[i] + 1e-5 * random.normal();
    }
  }
  check_fit(fitted(Field(b), layers, {truth.hits}), truth);
}

TEST_CASE("two hits in a field are too few, but without one they give a line", "[tracking]") {
  const std::vector<Layer> layers{{Plane::at_z(0), {0.002, 0.002}},
                                  {Plane::at_z(30), {0.002, 0.002}}};
  const HostArray hits({1, 2, 2}, {0, 0, 3, 1});
  CHECK(fitted(Field(Point{0, 1, 0}), layers, {hits}).status[0] ==
        code(TrackStatus::underdetermined));
  CHECK(fitted(Field(), layers, {hits}).status[0] == code(TrackStatus::no_momentum));
}

TEST_CASE("slots may name their layers, and hits their errors", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(5);
  const std::vector<Layer> layers = spectrometer();
  const HostArray hits =
      simulate(forward_events(random, 1, 9, 9).particles, trilinear(map), layers, random).hits;
  const Fitted plain = fitted(Field(map), layers, {hits});

  std::vector<Layer> reversed(layers.rbegin(), layers.rend());
  for (Layer& layer : reversed) layer.resolution = {1, 1};
  // Slots 0 and 5 are unused.
  const auto layer_of = [](Index slot) {
    return slot % 5 == 0 && slot < 6 ? -1 : slot - 1 - (slot > 5);
  };
  const Fitted spread = fitted(
      Field(map), reversed,
      {tabulate({9, 12, 2},
                [&](Index i) {
                  const Index layer = layer_of(i / 2 % 12);
                  return layer < 0 ? 77 : hits[(i / 24 * 10 + layer) * 2 + i % 2];
                }),
       tabulate({9, 12}, [&](Index i) { return layer_of(i % 12) < 0 ? -1 : 9 - layer_of(i % 12); }),
       tabulate({9, 12, 2}, [&](Index i) { return layers[0].resolution[i % 2]; })});
  CHECK(identical(spread.state, plain.state));
  CHECK(identical(spread.chi2, plain.chi2));
  CHECK(identical(on_layer(spread.residuals, 6), on_layer(plain.residuals, 4)));
  CHECK(std::isnan(spread.residuals[10]));
}

TEST_CASE("a track that cannot be fitted has a status, and leaves the others", "[tracking]") {
  const FieldMap map = example_dipole();
  Random random(6);
  const std::vector<Layer> layers = spectrometer();
  HostArray hits =
      simulate(forward_events(random, 1, 7, 7).particles, trilinear(map), layers, random).hits;
  const Fitted plain = fitted(Field(map), layers, {hits});
  HostArray slots = tabulate({7, 10}, [](Index i) { return i % 10; });
  HostArray errors = tabulate({7, 10, 2}, [&](Index i) { return layers[0].resolution[i % 2]; });
  std::fill_n(&hits[0], 20, not_a_number);
  std::fill_n(&hits[22], 18, not_a_number);
  hits[45] = infinity;
  slots[33] = 10;
  errors[88] = -1;
  for (int k = 0; k < 10; ++k) hits[101 + 2 * k] = not_a_number;
  const Fitted fit = fitted(Field(map), layers, {hits, slots, errors});
  const double few = code(TrackStatus::underdetermined), invalid = code(TrackStatus::invalid);
  check_close(fit.status, {few, few, invalid, invalid, invalid, few, 0});
  CHECK(std::isnan(fit.state[0]));
  CHECK(std::isnan(fit.residuals[20]));
  CHECK(fit.chi2[6] == plain.chi2[6]);
}

TEST_CASE("hits at random end in a status or a large chi-square", "[tracking]") {
  const Fitted fit =
      fitted(Field(example_dipole()), spectrometer(), {Random(7).array({200, 10, 2}, -40, 40)});
  for (Index i = 0; i < 200; ++i)
    CHECK((std::isnan(fit.chi2[i]) ? fit.status[i] > 0 : fit.chi2[i] > 100));
  const Fitted cut = fitted(Field(example_dipole()), spectrometer(),
                            {Random(7).array({20, 10, 2}, -1, 1)}, {.outlier_cut = 16});
  CHECK(std::ranges::count(cut.status.values(), 0) <= 2);
  CHECK(std::ranges::count(cut.status.values(), code(TrackStatus::bad_hits)) >= 10);
}

TEST_CASE("a detector and its hits must fit together", "[tracking]") {
  CHECK_THROWS_WITH(detector_table({{}, {.resolution = {0, 1}}}),
                    ContainsSubstring("layer 1: a resolution must be positive"));
  CHECK_THROWS_WITH(Material::named("silicone"), ContainsSubstring("'silicon'"));
  const auto check = [](const Shape& shape, const std::string& message) {
    CHECK_THROWS_WITH(fitted(Field(), spectrometer(), {HostArray::zeros(shape)}),
                      ContainsSubstring(message));
  };
  check({4, 9, 2}, "'hits' has 9 slots and the detector 10 layers");
  check({10, 3}, "a single track needs the shape [1, slots, 3]");
  check({10, 7}, "10 layers: say in 'layers'");
  check({4, 10, 4}, "'hits' has the shape [4, 10, 4]");
  check({1, 2000, 2}, "at most 1024 slots");
}

TEST_CASE("the library's simulation has the spread of the reference's", "[tracking]") {
  const FieldMap map = example_dipole();
  std::vector<Layer> layers = spectrometer();
  for (Layer& layer : layers) layer.thickness = 0.1;
  const std::vector<Particle> particles(many, {{1, 2, 350}, {0.1, 0.05, 1}, -1});
  Random random(8);
  const Simulation expected = simulate(particles, trilinear(map), layers, random);
  Graph graph;
  const SimulatedHits<Value> result =
      simulate_hits(Field(map), graph.constant(detector_table(layers)), tracks_of(graph, particles),
                    {.efficiency = 0.9, .seed = 1});
  const HostArray hits = evaluate(result.hits);
  check_close(evaluate(result.state), on_layer(expected.states, 0), 1e-5);
  for (const Index column : {0, 1, 8, 18, 19}) {
    double mean = 0, square = 0;
    for (Index i = column; i < hits.size(); i += 20) mean += expected.hits[i] / many;
    for (Index i = column; i < hits.size(); i += 20)
      square += std::pow(expected.hits[i] - mean, 2) / many;
    std::vector<double> pulls;
    for (Index i = column; i < hits.size(); i += 20) {
      if (!std::isnan(hits[i])) pulls.push_back((hits[i] - mean) / std::sqrt(square));
    }
    CHECK_THAT(std::ssize(pulls), WithinAbs(0.9 * many, 4 * std::sqrt(0.09 * many)));
    check_pulls(pulls);
  }
}

}  // namespace knode::test
